"""Behaviour patterns: how groups of users differ, after Codish, Rabin and Ravid (2019)."""
