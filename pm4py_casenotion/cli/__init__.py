"""The ``casenotion`` command-line interface."""
