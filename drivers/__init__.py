"""Instrument drivers over SCPI and VISA. This package imports nothing from labctl."""
