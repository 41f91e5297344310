# Runs a decision, prints its CEAC, and saves a figure and the workbook. Needs httr and jsonlite.
#   HTAFIT_URL=http://127.0.0.1:8000 [HTAFIT_KEY=...] Rscript submit.R SPEC.json
library(httr)

url <- Sys.getenv("HTAFIT_URL", "http://127.0.0.1:8000")
key <- Sys.getenv("HTAFIT_KEY")

request <- function(verb, path, ...) {
  access <- if (nzchar(key)) add_headers(Authorization = paste("Bearer", key)) else config()
  response <- VERB(verb, paste0(url, path), access, ...)
  # An error is a problem document, with every fault in `errors`.
  if (http_error(response)) stop(content(response, "text", encoding = "UTF-8"), call. = FALSE)
  response
}
parsed <- function(response) jsonlite::fromJSON(content(response, "text", encoding = "UTF-8"))

spec <- upload_file(commandArgs(trailingOnly = TRUE)[1], "application/json")
job <- parsed(request("POST", "/v1/jobs", body = spec))
here <- job$links$self
while (job$status %in% c("queued", "running")) {
  job <- parsed(request("GET", paste0(here, "?wait=30")))
}

result <- parsed(request("GET", paste0(here, "/result"))) # Each table is a data frame.
print(result$tables$ceac[c("threshold", "strategy", "probability")], row.names = FALSE)
writeBin(content(request("GET", paste0(here, "/figures/ceac.png")), "raw"), "ceac.png")
writeBin(content(request("GET", paste0(here, "/report.xlsx")), "raw"), "report.xlsx")
