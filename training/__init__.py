"""Simulate logs whose cases are known, and fit the combiner of the default segmenter on them."""
