"""Outlier detection within and between clusters."""
