"""Simulated instruments: SCPI servers on loopback sockets, joined by one RF world."""
