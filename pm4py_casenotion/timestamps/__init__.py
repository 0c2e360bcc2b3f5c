"""Timestamp parsing and UTC offsets."""
