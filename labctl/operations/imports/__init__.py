"""Runs that need no bench. Each kind has a `plan` that checks the request, and a `commit` for the compute process.

A `commit` may be called again after a kill, and adds only what is missing.
"""
