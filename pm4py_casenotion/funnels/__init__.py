"""Funnels: the path to a goal, the losses along it, and the drivers of conversion."""
