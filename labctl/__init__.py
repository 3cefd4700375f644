"""Measure and predict how interference degrades an imaging radar."""

__version__ = "0.1.0"
