"""Sharing a database among homes, leaving a run out of training, and an index of a run's rarer outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "lab", sa.Column("id", sa.Text(), primary_key=True), sa.Column("restored", sa.Boolean(), nullable=False)
    )
    op.create_table(
        "benches",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("home", sa.Text(), nullable=False),
    )
    op.add_column("runs", sa.Column("excluded", sa.Boolean(), nullable=False, server_default=sa.false()))
    rare = sa.text("outcome <> 'scored'")
    op.create_index(
        "ix_points_unscored", "points", ["run_id", "outcome", "index"], sqlite_where=rare, postgresql_where=rare
    )
