"""The local web server of the review page."""

import secrets
import socket
from importlib import resources

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.review.controller import ReviewController

HOST = "127.0.0.1"
_STATIC_FILES = {
    "": ("index.html", "text/html"),
    "main.js": ("main.js", "text/javascript"),
    "review.js": ("review.js", "text/javascript"),
    "review.css": ("review.css", "text/css"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer:
    """Serves the page on the loopback interface, under a random token that ``url`` contains.

    :param port: the TCP port; 0 selects a free one.
    """

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise CaseNotionError(
                f"Cannot listen on port={port}: it is in use or not permitted. "
                "Choose another port, or omit the option to get a free one."
            ) from error
        self._token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/{self._token}/"

    def serve_page(self, controller: ReviewController) -> None:
        """Answer requests until the process is interrupted."""
        config = uvicorn.Config(
            build_application(controller, self._token), log_level="warning", lifespan="off"
        )
        uvicorn.Server(config).run([self._socket])

    def close(self) -> None:
        """Release the port."""
        self._socket.close()


def build_application(controller: ReviewController, token: str) -> Starlette:
    """Return the application, which serves only the paths that start with ``token``."""

    # A coroutine runs on the event loop, so requests change the review one at a time.
    async def handle_request(request: Request) -> Response:
        request_token, _, name = request.path_params["path"].partition("/")
        if not secrets.compare_digest(request_token.encode(), token.encode()):
            return PlainTextResponse(
                "Open the address that casenotion review printed.", 403, _HEADERS
            )
        if request.method == "POST" and name == "api":
            try:
                content = await request.json()
            except ValueError:
                return JSONResponse({"error": "The request is not JSON."}, 400, _HEADERS)
            return JSONResponse(controller.handle_request(content), headers=_HEADERS)
        if name not in _STATIC_FILES:
            return PlainTextResponse("Not found.", 404, _HEADERS)
        file_name, media_type = _STATIC_FILES[name]
        content = resources.files(__package__).joinpath("static", file_name).read_bytes()
        return Response(content, headers=_HEADERS, media_type=media_type)

    return Starlette(routes=[Route("/{path:path}", handle_request, methods=["GET", "POST"])])
