# The mgcv side of voi.py: Rscript voi.R TABLE.csv REPEATS FORMULA...
# Regresses the column inb by each formula. Prints the least CPU seconds that all took, then the
# value of information from each.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
draws <- read.csv(arguments[1])

value <- function(terms, data) {
  expected <- fitted(gam(as.formula(paste("inb ~", terms)), data = data))
  mean(pmax(expected, 0)) - max(mean(expected), 0)
}

invisible(value("s(x)", data.frame(x = 1:100, inb = sin(1:100))))
seconds <- Inf
for (attempt in seq_len(as.integer(arguments[2]))) {
  spent <- system.time(values <- sapply(arguments[-(1:2)], value, data = draws))
  seconds <- min(seconds, spent[["user.self"]] + spent[["sys.self"]])
}
cat(seconds, values, "\n")
