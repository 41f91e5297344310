# Rscript valuation.R MODEL INPUT.R DRAWS.csv SECONDS: one chain for that many CPU seconds.
suppressMessages(library(rjags))
given <- commandArgs(TRUE)
source(given[2])
cpu <- function() sum(proc.time()[1:2])
inits <- c(inits, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
model <- jags.model(given[1], data, inits, n.adapt = 100, quiet = TRUE)
start <- cpu()
draws <- NULL
while (cpu() - start < as.numeric(given[4])) {
  block <- coda.samples(model, c("disutility", "tau", "theta"), 100, progress.bar = "none")
  draws <- rbind(draws, as.matrix(block))
}
cat(cpu() - start)
write.table(draws, given[3], sep = ",", row.names = FALSE, col.names = FALSE)
