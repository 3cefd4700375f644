"""The queue's priorities, saved campaigns, schedules, scoring profiles, tokens and the audit log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind(), nullable=False)


def _create(table: str, key: sa.Column[Any], *columns: Any, **options: Any) -> None:
    op.create_table(table, key, *columns, sa.PrimaryKeyConstraint(key.name, name=op.f(f"pk_{table}")), **options)


def upgrade() -> None:
    op.add_column("runs", sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("operator", sa.Text(), nullable=False, server_default=""))
    op.add_column("runs", sa.Column("schedule", sa.Integer()))
    for name in ("verdict", "submission", "request_digest"):
        op.add_column("runs", sa.Column(name, sa.Text()))
    op.create_index(op.f("ix_runs_schedule"), "runs", ["schedule"])
    op.create_index(op.f("ix_runs_submission"), "runs", ["submission"], unique=True)
    _create("scoring_profiles", _required("name"), _required("bounds", sa.JSON))
    _create(
        "campaigns",
        _required("id", sa.Integer),
        *map(_required, ("name", "operator")),
        _required("campaign", sa.JSON),
        _required("files", sa.JSON),
        _required("created_at", sa.DateTime),
        sqlite_autoincrement=True,
    )
    _create(
        "schedules",
        _required("id", sa.Integer),
        *map(_required, ("name", "bench", "timezone", "operator", "last_outcome")),
        sa.Column("cron", sa.Text()),
        _required("grace_s", sa.Double),
        _required("priority", sa.Integer),
        _required("enabled", sa.Boolean),
        _required("campaign", sa.JSON),
        _required("inputs", sa.JSON),
        _required("points", sa.Integer),
        sa.Column("next_at", sa.DateTime()),
        sa.Column("last_at", sa.DateTime()),
        sqlite_autoincrement=True,
    )
    _create(
        "tokens",
        _required("id", sa.Integer),
        *map(_required, ("name", "role", "digest")),
        _required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime()),
        sa.UniqueConstraint("name", name=op.f("uq_tokens_name")),
    )
    _create("sessions", _required("digest"), _required("token_digest"), _required("expires_at", sa.DateTime))
    _create(
        "audit",
        _required("id", sa.Integer),
        _required("at", sa.DateTime),
        *map(_required, ("who", "address", "action", "result")),
    )
    _create("event_cursors", _required("reader"), _required("event_id", sa.Integer))
