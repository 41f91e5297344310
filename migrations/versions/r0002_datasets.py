"""Datasets and schedules."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    String,
)

revision = "0002"
down_revision = "0001"

_VERSION = ["dataset_versions.workspace", "dataset_versions.name", "dataset_versions.version"]


def upgrade() -> None:
    op.create_table(
        "datasets",
        Column("workspace", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("last_version", Integer, nullable=False),
    )
    op.create_table(
        "dataset_versions",
        Column("workspace", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("format", Integer, nullable=False),
        Column("digest", String, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("about", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "dataset_chunks",
        Column("workspace", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("content", LargeBinary, nullable=False),
        ForeignKeyConstraint(["workspace", "name", "version"], _VERSION, ondelete="CASCADE"),
    )
    op.create_table(
        "job_datasets",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("name", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("reference", JSON, nullable=False),
        Column("paths", JSON, nullable=False),
        ForeignKeyConstraint(["workspace", "name", "version"], _VERSION),
        Index("job_datasets_version", "workspace", "name", "version"),
    )
    op.create_table(
        "schedules",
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
        Column("turn", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("format", Integer, nullable=False),
        Column("document", LargeBinary, nullable=False),
        Index("schedules_newest", "workspace", "number"),
        Index("schedules_due", "due_at"),
        Index("schedules_new_data", "has_new_data"),
    )
    op.create_table(
        "schedule_datasets",
        Column(
            "schedule_id", String, ForeignKey("schedules.id", ondelete="CASCADE"), primary_key=True
        ),
        Column("position", Integer, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("name", String, nullable=False),
        Column("version", Integer),
        Index("schedule_datasets_name", "workspace", "name"),
    )
    op.create_table(
        "schedule_runs",
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column(
            "schedule_id", String, ForeignKey("schedules.id", ondelete="CASCADE"), nullable=False
        ),
        Column("workspace", String, nullable=False),
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE")),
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
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE dataset_chunks ALTER COLUMN content SET STORAGE EXTERNAL")
