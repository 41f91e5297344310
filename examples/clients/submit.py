"""Runs a decision, prints its CEAC, and saves a figure and the workbook. Needs no package.

HTAFIT_URL=http://127.0.0.1:8000 [HTAFIT_KEY=...] python submit.py SPEC.json
"""

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("HTAFIT_URL", "http://127.0.0.1:8000")
HEADERS = {"Content-Type": "application/json"}
if key := os.environ.get("HTAFIT_KEY"):
    HEADERS["Authorization"] = f"Bearer {key}"


def call(path, body=None):
    try:
        with urlopen(Request(URL + path, body, HEADERS)) as response:
            return response.read()
    except HTTPError as error:
        sys.exit(error.read().decode())  # A problem document, with every fault in `errors`.


job = json.loads(call("/v1/jobs", Path(sys.argv[1]).read_bytes()))
here = job["links"]["self"]
while job["status"] in ("queued", "running"):
    job = json.loads(call(f"{here}?wait=30"))

result = json.loads(call(f"{here}/result"))  # If the job failed, this is a 409 that says why.
for row in result["tables"]["ceac"]:
    print(row["threshold"], row["strategy"], row["probability"], sep="\t")
Path("ceac.png").write_bytes(call(f"{here}/figures/ceac.png"))
Path("report.xlsx").write_bytes(call(f"{here}/report.xlsx"))
