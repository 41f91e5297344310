"""A job kind that takes no time, to test the store and the queue apart from any statistics."""

import time
from typing import Literal

import numpy as np

from jobs.submit import submit
from models.control import ModelFailure
from schemas.base import Checked, Spec
from schemas.faults import Fault, InvalidSpec
from schemas.results import Draws, Outcome, Provenance, Result
from schemas.tables import Table
from store import jobs, results

runs = []
"""The `value` of each job that was computed."""


class ToySpec(Spec):
    """Its result is its value plus those of its sources."""

    kind: Literal["toy"]
    value: float = 1
    tables: dict[str, Table] = {}
    sources: dict[str, "ToySpec | str"] = {}
    trouble: Literal["failure", "bug", "endless", "hung", "greedy"] | None = None

    def check(self, find_job):
        named = frozenset(each for each in self.sources.values() if isinstance(each, str))
        if any(find_job(job_id) is None for job_id in named):
            raise InvalidSpec([Fault(loc=("sources",), message="There is no such job.")])
        return Checked(self, None, {}, needs=self.sources, names_jobs=named)


def toy(**fields):
    return {"kind": "toy", **fields}


def outcome(total):
    provenance = Provenance(seed=1, draws=4)
    result = Result(
        kind="toy", converged=True, tables={"sum": [{"total": total}]}, provenance=provenance
    )
    return Outcome(result, Draws(("total",), np.full((1, 4), float(total))))


def run(checked, needed, control):
    spec = checked.spec
    runs.append(spec.value)
    if spec.trouble == "failure":
        raise ModelFailure("toy_failure", "It would not converge.")
    if spec.trouble == "bug":
        raise KeyError("a patient's name")
    if spec.trouble in ("hung", "greedy"):
        hoard = np.ones(50_000_000 if spec.trouble == "greedy" else 1)
        time.sleep(600 * hoard[0])
    while spec.trouble == "endless":
        control.report("spinning", 0.5)
    return outcome(spec.value + sum(each.draws["total"][0] for each in needed.values()))


def queue(database, workspace="default", **fields):
    return submit(database, workspace, toy(**fields)).job


def fresh(database, job, job_id=None):
    """The job as it is now, or another one of its workspace."""
    with database.read() as connection:
        return jobs.get(connection, workspace=job.workspace, job_id=job_id or job.id)


def total(database, job):
    stored = results.outcome(database, result_id=fresh(database, job).result_id)
    return stored.result.tables["sum"][0]["total"]


def count(database, table):
    with database.read() as connection:
        return connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar()
