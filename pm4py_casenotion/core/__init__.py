"""Errors, options, the plugin registry and array utilities that every layer uses."""
