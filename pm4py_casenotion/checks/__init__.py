"""Run the audit checks that plugins register and collect their findings."""
