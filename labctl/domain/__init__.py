"""The vocabulary that every layer shares: quantities, settings, states and records."""
