"""Simulated logs with known cases. Each seed draws a new system as well as its events."""
