"""Readers of web server access logs, which all produce the same columns."""
