"""Plots of every model, and the HTML report. Nothing else in the package draws."""
