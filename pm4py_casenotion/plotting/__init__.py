"""Plots of the models."""
