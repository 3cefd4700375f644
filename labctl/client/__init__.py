"""The REST API as Python calls."""

from labctl.client.client import Client

__all__ = ["Client"]
