"""Runs the migrations on the connection that labctl.store.database passes in."""

from alembic import context

from labctl.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
