"""Conversion of events to journeys with actors and outcomes."""
