"""Runs a spec with its files, prints and draws any CEAC, and saves the workbook. Needs no package.

HTAFIT_URL=http://127.0.0.1:8000 [HTAFIT_KEY=...] python submit.py SPEC.json
"""

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

URL = os.environ.get("HTAFIT_URL", "http://127.0.0.1:8000")
HEADERS = {"Content-Type": "application/json"}
if key := os.environ.get("HTAFIT_KEY"):
    HEADERS["Authorization"] = f"Bearer {key}"


def call(path, body=None, method=None):
    try:
        with urlopen(Request(URL + path, body, HEADERS, method=method)) as response:
            return response.read()
    except HTTPError as error:
        sys.exit(error.read().decode())  # A problem document, with every fault in `errors`.


def uploaded(part, folder):
    """The server reads no files, so each {"file": ...} is uploaded, and named as a dataset."""
    if not isinstance(part, dict):
        return part
    rest = {key: each for key, each in part.items() if key != "file"}
    if not isinstance(part.get("file"), str) or rest.keys() - {"sheet", "decimal"}:
        return {key: uploaded(each, folder) for key, each in part.items()}
    file = folder / part["file"]
    name = quote(f"{file.parent.name}-{file.name}")
    made = json.loads(call(f"/v1/datasets/{name}", file.read_bytes(), "PUT"))
    return {"dataset": made["name"], "version": made["version"], **rest}


path = Path(sys.argv[1]).resolve()
spec = uploaded(json.loads(path.read_bytes()), path.parent)
job = json.loads(call("/v1/jobs", json.dumps(spec).encode()))
here = job["links"]["self"]
while job["status"] in ("queued", "running"):
    job = json.loads(call(f"{here}?wait=30"))

result = json.loads(call(f"{here}/result"))  # If the job failed, this is a 409 that says why.
if "ceac" in result["tables"]:
    for row in result["tables"]["ceac"]:
        if row.get("scope", "overall") == "overall":  # A trial also has each centre's.
            print(row["threshold"], row["strategy"], row["probability"], sep="\t")
    Path("ceac.png").write_bytes(call(f"{here}/figures/ceac.png"))
Path("report.xlsx").write_bytes(call(f"{here}/report.xlsx"))
