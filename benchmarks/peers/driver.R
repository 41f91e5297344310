# The peer kit's engines and stopping rule, on its own models and on those in models/.
# Usage: Rscript driver.R KIT CHAINS jags|stan MODEL DATA [the kit's options]

args <- commandArgs(trailingOnly = TRUE)
kit <- args[1]
for (statement in head(parse(file.path(kit, "peer")), -1)) eval(statement)
CHAINS <- as.integer(args[2])

# The kit looks for every model in one folder.
sources <- Sys.glob(file.path(c(HERE, kit), "models", "*"))
HERE <- tempfile()
dir.create(file.path(HERE, "models"), recursive = TRUE)
invisible(file.symlink(normalizePath(sources), file.path(HERE, "models")))

OUTCOMES <- c("probit", "cloglog", "poisson", "contrasts", "ordered", "regression")

network_model <- function(opt) {
  model <- nma_model(opt, binomial = TRUE, random = TRUE)
  x <- read.csv(opt$path)
  x <- x[order(match(x$study, unique(x$study)), match(x$treatment, unique(c(opt$reference, x$treatment)))), ]
  extra <- list(
    outcome = match(opt$model, OUTCOMES), severe = x$severe, cells = cbind(x$n - x$events, x$events - x$severe, x$severe),
    x = (x$x - mean(x$x[!duplicated(x$study)])) * (x$treatment != opt$reference),
    y = ifelse(is.na(x$diff), 0, x$diff), se = ifelse(is.na(x$se), 1, x$se)
  )
  model$jags$files <- c(opt$model, "priors", "effects-random")
  model$jags$data <- modifyList(model$jags$data, extra)
  model$stan$file <- "network"
  model$stan$data <- modifyList(model$stan$data, extra)
  scale <- c(probit = 0.6, cloglog = 0.9, poisson = 0.9, ordered = 0.6, regression = 1)
  start <- model$init
  model$init <- function() {
    values <- start()
    values$mu <- if (opt$model != "contrasts") I(values$mu * scale[[opt$model]])
    c(values, if (opt$model == "ordered") list(gap = I(runif(1, 0.3, 1))))
  }
  reported <- c(ordered = "gap[1]", regression = "beta[1]")[opt$model]
  if (!is.na(reported)) model$report <- rbind(model$report, data.frame(node = reported, name = reported, scale = 1))
  model$extra <- NULL
  model
}

# A JAGS model whose data, starting values and reported nodes come ready, as JSON.
prepared_model <- function(opt) {
  job <- jsonlite::read_json(opt$path, simplifyVector = TRUE, simplifyDataFrame = FALSE)
  chain <- 0
  list(
    jags = list(files = job$files, data = job$data, glm = "off", warmup = 200),
    init = function() job$inits[[chain <<- chain + 1]],
    report = data.frame(node = job$nodes, name = job$nodes, scale = 1)
  )
}

for (name in OUTCOMES) MODELS[[name]] <- network_model
MODELS$prepared <- prepared_model
main(parse_args(args[-(1:2)]))
