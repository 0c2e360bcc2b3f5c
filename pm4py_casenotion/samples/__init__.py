"""Simulated logs with ground truth. Each has a module with a seeded ``simulate_log`` function."""
