"""Solvers for unbounded and bounded game queries."""
