"""The tables of datasets and of the schedules that follow them. See `store.tables`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    exists,
)

from store.tables import jobs, metadata

_VERSION = ["dataset_versions.workspace", "dataset_versions.name", "dataset_versions.version"]

# A row outlives its versions, so that no number ever stands for two contents.
datasets = Table(
    "datasets",
    metadata,
    Column("workspace", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("last_version", Integer, nullable=False),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    Column("workspace", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("digest", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("about", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)

# The file, byte for byte as it was uploaded.
dataset_chunks = Table(
    "dataset_chunks",
    metadata,
    Column("workspace", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    ForeignKeyConstraint(["workspace", "name", "version"], _VERSION, ondelete="CASCADE"),
)

job_datasets = Table(
    "job_datasets",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("name", String, nullable=False),
    Column("version", Integer, nullable=False),
    # The table as a spec names it, and its places in the job's resolved spec.
    Column("reference", JSON, nullable=False),
    Column("paths", JSON, nullable=False),
    ForeignKeyConstraint(["workspace", "name", "version"], _VERSION),
    Index("job_datasets_version", "workspace", "name", "version"),
)

schedules = Table(
    "schedules",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("workspace", String, nullable=False),
    Column("name", JSON, nullable=False),
    Column("cron", String),
    Column("timezone", String, nullable=False),
    Column("on_new_data", Boolean, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("due_at", Double),
    Column("has_new_data", Boolean, nullable=False),
    # The fence: every run and every edit counts one, and holds only for the turn that it read.
    Column("turn", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("format", Integer, nullable=False),
    # The spec as it was posted.
    Column("document", LargeBinary, nullable=False),
    Index("schedules_newest", "workspace", "number"),
    Index("schedules_due", "due_at"),
    Index("schedules_new_data", "has_new_data"),
)

schedule_datasets = Table(
    "schedule_datasets",
    metadata,
    Column("schedule_id", ForeignKey("schedules.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("name", String, nullable=False),
    # Null where the spec follows the latest.
    Column("version", Integer),
    Index("schedule_datasets_name", "workspace", "name"),
)

schedule_runs = Table(
    "schedule_runs",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("schedule_id", ForeignKey("schedules.id", ondelete="CASCADE"), nullable=False),
    Column("workspace", String, nullable=False),
    # Null if the spec was refused, which `error` then explains.
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE")),
    Column("trigger", String, nullable=False),
    Column("due_at", Double),
    Column("created_at", Double, nullable=False),
    Column("datasets", JSON, nullable=False),
    Column("error", JSON(none_as_null=True)),
    Column("compared", Boolean, nullable=False),
    Column("format", Integer, nullable=False),
    Column("changes", JSON(none_as_null=True)),
    Index("schedule_runs_newest", "schedule_id", "number"),
    Index("schedule_runs_job", "job_id"),
    Index("schedule_runs_compared", "compared", "schedule_id"),
)


def is_latest_run() -> ColumnElement[bool]:
    """In a query of jobs: whether the job is a schedule's last good run, or last failure since."""
    own, later, later_job = schedule_runs, schedule_runs.alias(), jobs.alias()
    superseded = exists().where(
        later.c.schedule_id == own.c.schedule_id,
        later.c.number > own.c.number,
        later_job.c.id == later.c.job_id,
        (later_job.c.status == "succeeded")
        | ((jobs.c.status != "succeeded") & later_job.c.finished_at.is_not(None)),
    )
    return exists().where(own.c.job_id == jobs.c.id, ~superseded.correlate(own, jobs))
