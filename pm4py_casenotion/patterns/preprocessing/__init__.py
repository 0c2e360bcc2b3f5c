"""Conversion of events to sessions of actions and their motifs."""
