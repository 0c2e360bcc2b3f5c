"""Correlation of events into cases that overlap in time and pass between users."""
