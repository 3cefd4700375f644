"""The instruments as one bench: its file, level plan, locks, watchdog and the sequence of a point."""
