"""Run the command as ``python -m pm4py_casenotion``."""

from pm4py_casenotion.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
