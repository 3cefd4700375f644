"""Image metrics and the quality factor Qf."""
