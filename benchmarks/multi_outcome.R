# Rscript multi_outcome.R MODEL.jags JOB.json: four JAGS chains on one core, until the effects, the
# mappings from the baseline, tau and cv have R-hat <= 1.01 and bulk and tail ESS >= 1000, or the
# cap is reached. The CPU seconds leave out R's start-up and the diagnostics.
arguments <- commandArgs(trailingOnly = TRUE)
job <- jsonlite::fromJSON(arguments[2])
set.seed(job$seed)
random <- job$mapping == "random"
code <- grep(if (random) "# fixed$" else "# random$", readLines(arguments[1]), value = TRUE, invert = TRUE)

x <- job$rows
x$outcome <- match(x$outcome, job$outcomes)
x <- x[order(x$study, x$treatment, x$outcome), ]
code_of <- function(key) match(key, unique(key))
study <- code_of(x$study)
arm <- code_of(paste(study, x$treatment))
slot <- code_of(c("baseline", ifelse(x$outcome == 1, "baseline", paste(study, x$outcome))))[-1]
n <- tabulate(study)
P <- array(0, c(length(n), max(n), max(n)))
for (j in seq_along(n)) {
  i <- which(study == j)
  shared <- ifelse(outer(arm[i], arm[i], "=="), 1, 0.5)
  P[j, seq_along(i), seq_along(i)] <-
    chol2inv(chol(job$correlations[x$outcome[i], x$outcome[i]] * outer(x$se[i], x$se[i]) * shared))
}
place <- sequence(tabulate(study[!duplicated(arm)]))
M <- length(job$outcomes)
data <- c(job$priors, list(
  M = M, N = nrow(x), S = length(n), B = max(slot), y = x$diff, P = P, n = n, to = cumsum(n),
  from = cumsum(n) - n + 1, arm = arm, slot = slot, outcome = x$outcome, place = place,
  b_outcome = x$outcome[match(seq_len(max(slot)), slot)],
  first_arms = which(place == 1), later_arms = which(place > 1)
))
data <- data[names(data) %in% unlist(strsplit(sub("#.*", "", code), "[^[:alnum:]_]+"))]
crude <- tapply(x$diff, x$outcome, mean)
inits <- replicate(4, simplify = FALSE, c(
  list(
    mu = crude[[1]] * runif(1, 0.8, 1.2), tau = abs(crude[[1]]) * runif(1, 0.1, 0.4),
    size = c(NA, abs(crude[-1] / crude[1]) * runif(M - 1, 0.8, 1.2)),
    .RNG.name = "base::Mersenne-Twister", .RNG.seed = sample.int(1e9, 1)
  ),
  if (random) list(cv = runif(1, 0.05, 0.3))
))

cpu <- function(expr) sum(system.time(expr, gcFirst = FALSE)[1:2])
suppressPackageStartupMessages(invisible(loadNamespace("rjags")))
warmup <- cpu({
  fit <- rjags::jags.model(textConnection(code), data, inits, 4, n.adapt = 200, quiet = TRUE)
})
chains <- vector("list", 4)
sampling <- 0
block <- 100
repeat {
  nodes <- c("effect", sprintf("beta[2:%d]", M), "tau", if (random) "cv")
  sampling <- sampling + cpu(out <- rjags::jags.samples(fit, nodes, block, progress.bar = "none"))
  for (chain in 1:4) {
    new <- lapply(out[nodes], function(values) t(matrix(values[, , chain], ncol = block)))
    chains[[chain]] <- rbind(chains[[chain]], do.call(cbind, new))
  }
  draws <- lapply(seq_len(ncol(chains[[1]])), function(k) sapply(chains, function(each) each[, k]))
  ess <- suppressWarnings(min(sapply(draws, posterior::ess_bulk), sapply(draws, posterior::ess_tail)))
  converged <- isTRUE(ess >= 1000 && max(sapply(draws, posterior::rhat)) <= 1.01)
  length <- nrow(chains[[1]])
  growth <- min(1, max(0.1, 0.8 * (1000 / ess - 1), na.rm = TRUE))
  block <- floor(length * min(growth, (job$cap - warmup - sampling) / sampling))
  if (converged || block < length / 50) break
}
writeLines(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
  cpu_seconds = warmup + sampling, converged = converged, ess = ess,
  mean = sapply(draws, mean), sd = sapply(draws, function(each) sd(c(each)))
)))
