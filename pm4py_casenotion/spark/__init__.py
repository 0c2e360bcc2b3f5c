"""Segment a Spark DataFrame without collecting it."""
