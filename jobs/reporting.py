"""A finished job, as figures and reports read it."""

import orjson
from sqlalchemy.exc import NoResultFound

from jobs.datasets import datasets_read
from reports.stored import Stored
from schemas.results import Result
from store import results, specs
from store.database import Database
from store.jobs import Job


def stored_result(database: Database, job: Job, threshold: float | None = None) -> Stored:
    """Raises `ResultGone` if the job has been deleted."""
    assert job.result_id is not None
    with database.read() as connection:
        document = results.document(connection, result_id=job.result_id, cached=job.cached)
        try:
            spec = specs.outline(connection, job_id=job.id)
        except NoResultFound:
            raise results.ResultGone from None
        read = datasets_read(connection, job)
    result = Result.model_validate(orjson.loads(document))
    draws = results.draws(database, result_id=job.result_id)
    return Stored(spec, result, draws, job.id, threshold, read)
