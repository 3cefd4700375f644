"""Which model is in use, each run's scoring profile, and the results of comparisons."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", sa.Column("scoring_profile", sa.Text(), nullable=False, server_default="default"))
    op.add_column("trainings", sa.Column("comparison", sa.JSON()))
    op.add_column("models", sa.Column("family", sa.Text(), nullable=False, server_default=""))
    for name in ("active", "pinned"):
        op.add_column("models", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("models", sa.Column("replaced", sa.Integer()))
    op.add_column("models", sa.Column("decision", sa.Text(), nullable=False, server_default=""))
    op.add_column("models", sa.Column("chosen_at", sa.DateTime()))
    op.create_index(op.f("ix_models_family"), "models", ["family"])
    op.execute("UPDATE models SET kind = 'retired'")  # they lack the physical part; their points train new ones
    with op.batch_alter_table("model_points") as table:
        table.alter_column("predicted", existing_type=sa.Double(), nullable=True)
