"""Run ``casenotion review``."""

import html
import sys
import tempfile
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.recipes.commands.review import ReviewCommand
from pm4py_casenotion.review.api import create_review
from pm4py_casenotion.review.controller import ReviewController
from pm4py_casenotion.review.server import ReviewServer


def run_command(arguments: ReviewCommand, options: dict[str, Any]) -> None:
    """Serve the review page until the user interrupts the command."""
    log_name = Path(to_list(arguments.log)[0]).name.replace("*", "")
    answers_path = arguments.answers or f"{log_name}.answers.json"
    with (
        closing(ReviewServer(arguments.port)) as server,
        tempfile.TemporaryDirectory() as directory,
    ):
        review = create_review(arguments.log, answers=answers_path, **options)
        if review.get_next_question() is None and not review.can_undo:
            raise CaseNotionError(
                "There is nothing to ask: the log has fewer than two steps from one of a user's "
                "events to the next. Check user_key, or use casenotion segment."
            )
        print_result(
            f"{review}\nAnswers are saved in {answers_path}. Stop with Ctrl+C.\n{server.url}"
        )
        sys.stdout.flush()
        if arguments.browser:
            _open_browser(server.url, Path(directory))
        with suppress(KeyboardInterrupt):
            server.serve_page(ReviewController(review, arguments.output, arguments.save_model))
    print_result(
        f"Run the same command to resume, or apply the answers with: "
        f"casenotion segment LOG --answers {answers_path}"
    )


def _open_browser(url: str, private_directory: Path) -> None:
    # Other users can read a command line, so the browser gets the token from a private file.
    redirect_path = private_directory / "review.html"
    redirect_path.write_text(
        f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">', "utf-8"
    )
    threading.Thread(target=webbrowser.open, args=(redirect_path.as_uri(),), daemon=True).start()
