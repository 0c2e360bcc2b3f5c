"""The notebook representation shared by all models."""

import html
from collections.abc import Mapping

import pandas as pd


def render_notebook_html(summary: str, tables: Mapping[str, pd.DataFrame], rows: int = 10) -> str:
    """Return escaped HTML of ``summary`` and the first ``rows`` rows of each non-empty table."""
    parts = [f"<pre>{html.escape(summary)}</pre>"]
    for title, table in tables.items():
        if not table.empty:
            body = table.head(rows).to_html(escape=True, float_format="{:.3g}".format, border=0)
            parts.append(f"<h4>{html.escape(title)}</h4>{body}")
    # These classes stop Jupyter from rendering text between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
