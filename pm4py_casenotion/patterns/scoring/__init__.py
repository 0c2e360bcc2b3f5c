"""User scores, motif usage and their relation to outcomes."""
