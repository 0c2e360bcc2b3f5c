"""Refinement of network communities into separated clusters."""
