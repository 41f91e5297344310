"""Jobs, their specs and results, and API keys."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_keys",
        Column("id", String, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("name", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("read_only", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
        Index("api_keys_digest", "digest", unique=True),
    )
    op.create_table(
        "results",
        Column("id", String, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("reuse_key", String, nullable=False),
        Column("format", Integer, nullable=False),
        Column("chains", Integer, nullable=False),
        Column("draws", Integer, nullable=False),
        Column("quantities", JSON, nullable=False),
        Column("document", LargeBinary, nullable=False),
        Index("results_reuse", "workspace", "reuse_key"),
    )
    op.create_table(
        "draw_chunks",
        Column("result_id", String, ForeignKey("results.id", ondelete="CASCADE"), primary_key=True),
        Column("first_draw", Integer, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("format", Integer, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("workspace", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("name", JSON(none_as_null=True)),
        Column("status", String, nullable=False),
        Column("parent_id", String, ForeignKey("jobs.id", deferrable=True, initially="DEFERRED")),
        Column("needs", JSON, nullable=False),
        Column("waiting", Integer, nullable=False),
        Column("idempotency_key", String),
        Column("request_digest", String),
        Column("attempt", Integer, nullable=False),
        Column("expiries", Integer, nullable=False),
        Column("worker", String),
        Column("lease_until", Double),
        Column("lane", String, nullable=False),
        Column("turn", BigInteger, nullable=False),
        Column("is_long", Boolean, nullable=False),
        Column("progress", JSON(none_as_null=True)),
        Column("error", JSON(none_as_null=True)),
        Column("result_id", String, ForeignKey("results.id")),
        Column("cached", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("started_at", Double),
        Column("finished_at", Double),
        CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name="known_status",
        ),
        CheckConstraint(
            "(status = 'succeeded') = (result_id IS NOT NULL)", name="success_has_result"
        ),
        Index("jobs_idempotency", "workspace", "idempotency_key", unique=True),
        Index("jobs_newest", "workspace", "number"),
        Index("jobs_status", "status", "workspace", "number"),
        Index("jobs_kind", "workspace", "kind", "number"),
        Index("jobs_turn", "status", "waiting", "turn", "number"),
        Index("jobs_lane", "status", "workspace", "lane", "turn"),
        Index("jobs_parent", "parent_id", "finished_at"),
        Index("jobs_result", "result_id"),
    )
    op.create_table(
        "job_specs",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("workspace", String, nullable=False),
        Column("format", Integer, nullable=False),
        Column("digest", String, nullable=False),
        Column("document", LargeBinary, nullable=False),
    )
    op.create_table(
        "job_inputs",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("path", JSON, nullable=False),
        Column("digest", String, nullable=False),
        Index("job_inputs_digest", "workspace", "digest"),
    )
    op.create_table(
        "input_chunks",
        Column("workspace", String, primary_key=True),
        Column("digest", String, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "job_links",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("target_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("workspace", String, nullable=False),
        Column("needed", Boolean, nullable=False),
        Index("job_links_target", "target_id"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Its own compression is slow, and gains little on numbers.
        for table in ("draw_chunks", "input_chunks"):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN content SET STORAGE EXTERNAL")
