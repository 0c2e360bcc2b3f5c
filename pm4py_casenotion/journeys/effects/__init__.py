"""Estimation of the effect of each provider choice from the outcomes of the journeys."""
