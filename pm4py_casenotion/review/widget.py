"""The review page as a notebook widget."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget

_STATIC_DIRECTORY = Path(__file__).with_name("static")


class ReviewWidget(anywidget.AnyWidget):
    """Passes the page's requests to ``handle_request`` as widget messages."""

    _esm = (_STATIC_DIRECTORY / "review.js").read_text("utf-8")
    _css = (_STATIC_DIRECTORY / "review.css").read_text("utf-8")

    def __init__(self, handle_request: Callable[[Any], dict[str, Any]]) -> None:
        super().__init__()
        self.on_msg(
            lambda _, message, buffers: self.send(
                {"id": message["id"], "reply": handle_request(message["request"])}
            )
        )
