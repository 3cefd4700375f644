"""Which points a later reference has confirmed, the controls and timings of a run, and how references' peaks stray."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_AFTER_THE_LAST_GOOD_REFERENCE = """
UPDATE points SET confirmed = false
WHERE outcome IN ('scored', 'no_image') AND reference_id >= (
    SELECT max(id) FROM reference_captures WHERE run_id = points.run_id AND passed AND stage <> 'resume'
)
"""
_COUNT_THEM = """
UPDATE runs SET points_unconfirmed = (SELECT count(*) FROM points WHERE run_id = runs.id AND NOT confirmed)
"""


def upgrade() -> None:
    op.add_column("runs", sa.Column("points_unconfirmed", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("timings", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("points", sa.Column("confirmed", sa.Boolean(), nullable=False, server_default=sa.true()))
    doubted = sa.text("NOT confirmed")
    op.create_index(
        "ix_points_unconfirmed", "points", ["run_id", "index"], sqlite_where=doubted, postgresql_where=doubted
    )
    op.add_column("reference_captures", sa.Column("peak_loss_db", sa.Double()))
    op.add_column("reference_captures", sa.Column("shift_px", sa.Integer()))
    op.create_table(
        "control_captures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False, index=True),
        sa.Column("interference", sa.Text(), nullable=False),
        sa.Column("points_before", sa.Integer(), nullable=False),
        sa.Column("qf", sa.Double(), nullable=False),
        sa.Column("harmed", sa.Boolean(), nullable=False),
        sa.Column("captured_at", sa.DateTime(), nullable=False),
    )
    op.execute(_AFTER_THE_LAST_GOOD_REFERENCE)
    op.execute(_COUNT_THEM)
