"""Figure, style, text and graph layout primitives."""
