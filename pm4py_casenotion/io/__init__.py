"""Readers and writers of logs, tables and configuration files."""
