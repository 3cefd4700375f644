"""Scored references, what was observed at each point, and loss tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("warnings", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("runs", sa.Column("manual", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("scheduled", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("clean_qf", sa.Double()))
    op.add_column("runs", sa.Column("clean_qf_spread", sa.Double()))
    op.add_column("runs", sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("reference_captures", sa.Column("stage", sa.Text(), nullable=False, server_default="before"))
    op.add_column("reference_captures", sa.Column("points_before", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("reference_captures", sa.Column("passed", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("reference_captures", sa.Column("qf", sa.Double()))
    op.add_column("reference_captures", sa.Column("gain_db", sa.Double()))
    op.add_column("points", sa.Column("observed", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("points", sa.Column("note", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "loss_tables",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("bench", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("stated", sa.JSON()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_loss_tables")),
    )
    op.create_index(op.f("ix_loss_tables_bench"), "loss_tables", ["bench"])
