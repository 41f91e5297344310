"""The tables. A change here needs a migration, and a test holds the two equal.

Times are seconds since 1970 on the database's clock. Users' text is kept as JSON or bytes, because
PostgreSQL's text refuses NUL.
"""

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
    MetaData,
    String,
    Table,
)

metadata = MetaData()

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("name", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    # A revoked key stays, so that revoking the last one never makes the server keyless.
    Column("revoked_at", Double),
    Index("api_keys_digest", "digest", unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", String, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("key_id", String, ForeignKey("api_keys.id", ondelete="CASCADE"), nullable=False),
    Column("expires_at", Double, nullable=False),
)

results = Table(
    "results",
    metadata,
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

draw_chunks = Table(
    "draw_chunks",
    metadata,
    Column("result_id", ForeignKey("results.id", ondelete="CASCADE"), primary_key=True),
    Column("first_draw", Integer, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("format", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("workspace", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("name", JSON(none_as_null=True)),
    Column("status", String, nullable=False),
    Column("parent_id", ForeignKey("jobs.id", deferrable=True, initially="DEFERRED")),
    Column("needs", JSON, nullable=False),
    # How many of the jobs in `needs` have yet to succeed.
    Column("waiting", Integer, nullable=False),
    Column("idempotency_key", String),
    Column("request_digest", String),
    # The fence: every claim counts one, and a worker's writes hold only for its own.
    Column("attempt", Integer, nullable=False),
    Column("expiries", Integer, nullable=False),
    Column("worker", String),
    Column("lease_until", Double),
    # Its place in the queue: see `store.turns`.
    Column("lane", String, nullable=False),
    Column("turn", BigInteger, nullable=False),
    Column("is_long", Boolean, nullable=False),
    Column("progress", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("result_id", ForeignKey("results.id")),
    Column("cached", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    CheckConstraint(
        "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="known_status"
    ),
    CheckConstraint("(status = 'succeeded') = (result_id IS NOT NULL)", name="success_has_result"),
    Index("jobs_idempotency", "workspace", "idempotency_key", unique=True),
    Index("jobs_newest", "workspace", "number"),
    Index("jobs_status", "status", "workspace", "number"),
    Index("jobs_kind", "workspace", "kind", "number"),
    Index("jobs_turn", "status", "waiting", "turn", "number"),
    Index("jobs_lane", "status", "workspace", "lane", "turn"),
    Index("jobs_parent", "parent_id", "finished_at"),
    Index("jobs_result", "result_id"),
)

job_specs = Table(
    "job_specs",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("workspace", String, nullable=False),
    Column("format", Integer, nullable=False),
    # Of the whole spec but its name.
    Column("digest", String, nullable=False),
    # The resolved spec, with null in place of each table.
    Column("document", LargeBinary, nullable=False),
)

job_inputs = Table(
    "job_inputs",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("workspace", String, nullable=False),
    Column("path", JSON, nullable=False),
    Column("digest", String, nullable=False),
    Index("job_inputs_digest", "workspace", "digest"),
)

input_chunks = Table(
    "input_chunks",
    metadata,
    Column("workspace", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

job_links = Table(
    "job_links",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("target_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("workspace", String, nullable=False),
    # False where the spec names the target but does not wait for its result.
    Column("needed", Boolean, nullable=False),
    Index("job_links_target", "target_id"),
)
