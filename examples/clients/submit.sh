#!/bin/sh
# Runs a decision, prints its CEAC, and saves a figure and the workbook. Needs curl and jq.
#   HTAFIT_URL=http://127.0.0.1:8000 [HTAFIT_KEY=...] sh submit.sh SPEC.json
set -eu
url="${HTAFIT_URL:-http://127.0.0.1:8000}"

# The key goes in on standard input, where other users of the machine cannot see it.
call() {
    path="$1" && shift
    printf '%s\n' "${HTAFIT_KEY:+Authorization: Bearer $HTAFIT_KEY}" |
        curl --silent --show-error --fail-with-body --header @- "$@" "$url$path"
}

job=$(call /v1/jobs --json "@$1") || { printf '%s\n' "$job" >&2; exit 1; }
self=$(printf %s "$job" | jq -r .links.self)
while printf %s "$job" | jq -e '.status == "queued" or .status == "running"' >/dev/null; do
    job=$(call "$self?wait=30")
done

call "$self/tables/ceac.csv" # If the job failed, this is a 409 that says why.
call "$self/figures/ceac.png" --output ceac.png
call "$self/report.xlsx" --output report.xlsx
