"""The XES reader and writer."""
