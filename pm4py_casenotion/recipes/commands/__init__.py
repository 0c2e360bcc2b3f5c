"""Declare the commands. Each declaration defines both the flags and the recipe section.

To add a command, declare it in a module of this package, list it below, and write
``run_command`` in ``cli/commands/NAME.py``.
Analysis modules are imported inside ``add_options``, so that ``casenotion --help`` loads none.
"""

import importlib

# The order is that of ``casenotion --help``.
for _name in (
    "segment",
    "review",
    "suggest",
    "tasks",
    "funnel",
    "patterns",
    "clusters",
    "game",
    "check",
    "report",
    "sample",
    "variants",
):
    importlib.import_module(f"{__name__}.{_name}")
