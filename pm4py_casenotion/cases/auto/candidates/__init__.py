"""Alternative segmentations of a log: their generation, ranking and description."""
