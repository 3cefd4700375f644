"""A count of the changes to a run's stored points, and an index of those with a note."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    noted = sa.text("note <> ''")
    op.create_index("ix_points_noted", "points", ["run_id", "index"], sqlite_where=noted, postgresql_where=noted)
