"""Segmentation of event streams into cases."""
