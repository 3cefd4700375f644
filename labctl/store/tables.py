"""The schema. A change here needs a migration in alembic/versions."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
    true,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def now() -> datetime:
    return datetime.now(UTC)


class _Utc(TypeDecorator[datetime]):
    """Stored without a zone, since SQLite keeps none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _job_columns() -> list[Column[Any]]:
    return [
        Column("id", Integer, primary_key=True),
        Column("status", Text, nullable=False, index=True),
        Column("owner", Text),  # the service that has it; empty while any daemon may take it
        Column("message", Text, nullable=False, default=""),
        Column("created_at", _Utc, nullable=False, default=now),
        Column("started_at", _Utc),
        Column("ended_at", _Utc),
    ]


runs = Table(
    "runs",
    metadata,
    *_job_columns(),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("bench", Text),
    Column("campaign", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("origin", Text),
    Column("context", Text, index=True),
    Column("provenance", JSON),
    Column("points_total", Integer, nullable=False),
    Column("points_done", Integer, nullable=False, default=0),
    Column("training", ForeignKey("trainings.id")),
    Column("warnings", JSON, nullable=False, server_default="[]"),
    Column("manual", Boolean, nullable=False, server_default=false()),
    Column("scheduled", Boolean, nullable=False, server_default=false()),
    Column("clean_qf", Double),
    Column("clean_qf_spread", Double),
    Column("crashes", Integer, nullable=False, server_default="0"),  # resumed from, since its last point
    Column("priority", Integer, nullable=False, server_default="0"),
    Column("operator", Text, nullable=False, server_default=""),
    Column("schedule", Integer, index=True),  # it may since have been deleted
    Column("verdict", Text),
    Column("submission", Text, index=True, unique=True),  # the same for every retry of one request
    Column("request_digest", Text),
    Column("scoring_profile", Text, nullable=False, server_default="default"),
    Column("excluded", Boolean, nullable=False, server_default=false()),
    Column("revision", Integer, nullable=False, server_default="0"),  # rises when a stored point's result changes
    Column("points_unconfirmed", Integer, nullable=False, server_default="0"),
    Column("timings", JSON, nullable=False, server_default="[]"),
)

reference_captures = Table(
    "reference_captures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("tag", BigInteger, nullable=False),
    Column("artefact", Text, nullable=False),  # empty if the radar gave no image
    Column("captured_at", _Utc, nullable=False, default=now),
    Column("stage", Text, nullable=False, server_default="before"),
    Column("points_before", Integer, nullable=False, server_default="0"),
    Column("passed", Boolean, nullable=False, server_default=true()),
    Column("qf", Double),
    Column("gain_db", Double),
    Column("peak_loss_db", Double),
    Column("shift_px", Integer),
)

control_captures = Table(
    "control_captures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("interference", Text, nullable=False),
    Column("points_before", Integer, nullable=False),
    Column("qf", Double, nullable=False),
    Column("harmed", Boolean, nullable=False),
    Column("captured_at", _Utc, nullable=False, default=now),
)

UNSCORED = text("outcome <> 'scored'")  # a query has to spell it so, for the index to serve
NOTED = text("note <> ''")  # likewise
UNCONFIRMED = text("NOT confirmed")  # likewise

points = Table(
    "points",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("index", Integer, nullable=False),
    Column("setting", JSON, nullable=False),
    Column("commanded", JSON, nullable=False),
    Column("tag", BigInteger),
    Column("outcome", Text, nullable=False),
    Column("reference_id", ForeignKey("reference_captures.id")),  # the last to pass before it
    Column("artefact", Text),
    Column("captured_at", _Utc, nullable=False, default=now),
    Column("observed", JSON, nullable=False, server_default="{}"),
    Column("note", Text, nullable=False, server_default=""),
    Column("confirmed", Boolean, nullable=False, server_default=true()),  # false while its score lacks evidence
    UniqueConstraint("run_id", "index"),
    Index("ix_points_unconfirmed", "run_id", "index", sqlite_where=UNCONFIRMED, postgresql_where=UNCONFIRMED),
    Index("ix_points_unscored", "run_id", "outcome", "index", sqlite_where=UNSCORED, postgresql_where=UNSCORED),
    Index("ix_points_noted", "run_id", "index", sqlite_where=NOTED, postgresql_where=NOTED),
)

scores = Table(
    "scores",
    metadata,
    Column("point_id", ForeignKey("points.id"), primary_key=True),
    Column("profile", Text, primary_key=True),
    Column("metrics", JSON, nullable=False),
    Column("value", Double, nullable=False),
)

trainings = Table(
    "trainings",
    metadata,
    *_job_columns(),
    Column("request", JSON, nullable=False),
    Column("candidates_total", Integer, nullable=False),
    Column("candidates_done", Integer, nullable=False, default=0),
    Column("model", ForeignKey("models.id")),
    Column("comparison", JSON),
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("artefact", Text, nullable=False),
    Column("card", JSON, nullable=False),
    Column("created_at", _Utc, nullable=False, default=now),
    Column("family", Text, nullable=False, server_default="", index=True),  # the models that may replace each other
    Column("active", Boolean, nullable=False, server_default=false()),  # one in each family
    Column("pinned", Boolean, nullable=False, server_default=false()),
    Column("replaced", Integer),  # the model that was active before it
    Column("decision", Text, nullable=False, server_default=""),
    Column("chosen_at", _Utc),  # when it last became or stayed active
)

model_points = Table(
    "model_points",
    metadata,
    Column("model_id", ForeignKey("models.id"), primary_key=True),
    Column("point_id", ForeignKey("points.id"), primary_key=True, index=True),
    Column("held_out", Boolean, nullable=False),
    Column("score", Double, nullable=False),
    Column("predicted", Double),  # by a model that had not seen this point
)

loss_tables = Table(
    "loss_tables",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("bench", Text, nullable=False, index=True),
    Column("content", JSON, nullable=False),
    Column("stated", JSON),  # what the bench file said at the time
    Column("created_at", _Utc, nullable=False, default=now),
)

scoring_profiles = Table(
    "scoring_profiles",
    metadata,
    Column("name", Text, primary_key=True),
    Column("bounds", JSON, nullable=False),
)

campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("campaign", JSON, nullable=False),
    Column("files", JSON, nullable=False),
    Column("operator", Text, nullable=False),
    Column("created_at", _Utc, nullable=False, default=now),
    sqlite_autoincrement=True,  # a deleted one's id must not come to mean another
)

schedules = Table(
    "schedules",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("bench", Text, nullable=False),
    Column("cron", Text),  # empty for a one-off
    Column("timezone", Text, nullable=False),
    Column("grace_s", Double, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("enabled", Boolean, nullable=False, default=True),
    Column("campaign", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("points", Integer, nullable=False),
    Column("operator", Text, nullable=False),
    Column("next_at", _Utc),
    Column("last_at", _Utc),
    Column("last_outcome", Text, nullable=False, default=""),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created_at", _Utc, nullable=False, default=now),
    Column("revoked_at", _Utc),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token_digest", Text, nullable=False),
    Column("expires_at", _Utc, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", _Utc, nullable=False, default=now),
    Column("who", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("result", Text, nullable=False),
)

event_cursors = Table(
    "event_cursors",
    metadata,
    Column("reader", Text, primary_key=True),
    Column("event_id", Integer, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", _Utc, nullable=False, default=now),
    Column("subject", Text, nullable=False),
    Column("subject_id", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("message", Text, nullable=False),
)

# One row, once the database is shared. It is not backed up, so a restored database has a new id.
lab = Table("lab", metadata, Column("id", Text, primary_key=True), Column("restored", Boolean, nullable=False))

benches = Table("benches", metadata, Column("name", Text, primary_key=True), Column("home", Text, nullable=False))
