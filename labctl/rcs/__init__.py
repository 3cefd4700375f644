"""Radar cross-section: reading, calibrating, fitting and extrapolating sweeps."""
