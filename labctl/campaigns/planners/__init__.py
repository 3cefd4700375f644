"""Planners that choose each point from the results so far. They touch no instrument and no database."""
