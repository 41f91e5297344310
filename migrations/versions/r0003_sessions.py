"""The job browser's sign-ins."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, String

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sessions",
        Column("digest", String, primary_key=True),
        Column("workspace", String, nullable=False),
        Column("key_id", String, ForeignKey("api_keys.id", ondelete="CASCADE"), nullable=False),
        Column("expires_at", Double, nullable=False),
    )
