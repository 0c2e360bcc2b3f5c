"""The requests of the review page, which the local server and the widget both pass on."""

from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge
from pydantic import BaseModel, ValidationError

from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import is_path
from pm4py_casenotion.io.logs import validate_log_path, write_log
from pm4py_casenotion.io.path_validation import validate_outputs_are_not_inputs, validate_writable
from pm4py_casenotion.review import views
from pm4py_casenotion.review.session import ReviewSession
from pm4py_casenotion.serialization.archive import write_model


class _Request(BaseModel, extra="forbid"):
    action: Literal["state", "candidates", "undo", "answer", "select", "timeline", "users", "save"]
    position: Annotated[int, Ge(0)] | None = None
    is_boundary: bool | None = None
    text: str = ""
    offset: int = 0
    kind: Literal["log", "model"] = "log"
    overwrite: bool = False


class ReviewController:
    """Applies the page's requests to ``review``.

    :param output_path: the path proposed for the segmented log.
    :param model_path: the path proposed for the model.
    """

    def __init__(
        self, review: ReviewSession, output_path: str | None = None, model_path: str | None = None
    ) -> None:
        self.review = review
        stem = (
            Path(review.log).name.partition(".")[0].replace("*", "")
            if is_path(review.log)
            else "log"
        )
        self._paths = {
            "log": Path(output_path or f"{stem}_cases.xes"),
            "model": Path(model_path or f"{stem}_model.zip"),
        }
        self._replaceable = {Path(path).resolve() for path in (output_path, model_path) if path}

    def handle_request(self, content: Any) -> views.Json:
        """Return the reply to a request, which has the key ``error`` if it was rejected."""
        try:
            return self._dispatch_request(_Request.model_validate(content))
        except ValidationError as error:
            return {"error": f"The request is invalid: {error.errors()[0]['msg']}."}
        except CaseNotionError as error:
            return {"error": str(error)}

    def _dispatch_request(self, request: _Request) -> views.Json:
        review = self.review
        if request.position is not None and request.position >= len(review.events):
            raise CaseNotionError(f"position={request.position} is beyond the end of the log.")
        match request.action:
            case "candidates":
                return views.build_candidates_view(review)
            case "timeline":
                return views.build_timeline_view(
                    review, request.text, request.offset, request.position
                )
            case "users":
                return {"users": views.find_users(review, request.text)}
            case "save":
                return self._save_result(request.kind, request.text, request.overwrite)
            case "answer":
                review.label_event(request.position or 0, request.is_boundary)
            case "select":
                review.select_candidate(request.text)
            case "undo":
                review.undo()
        return views.build_state_view(review) | {
            "fileNames": {kind: path.name for kind, path in self._paths.items()}
        }

    def _save_result(self, kind: str, name: str, overwrite: bool) -> views.Json:
        """Write the log or the model as ``name``, in the directory of its proposed path."""
        if not name or Path(name).name != name or "\0" in name:
            raise CaseNotionError(
                f"The file name must not be empty or contain a directory, got {name!r}."
            )
        path, review = self._paths[kind].with_name(name).resolve(), self.review
        inputs = [str(source) for source in (review.log, review.answers_path) if is_path(source)]
        validate_outputs_are_not_inputs([str(path)], inputs)
        (validate_log_path if kind == "log" else validate_writable)(path)
        if path.exists() and path not in self._replaceable and not overwrite:
            return {"existingPath": str(path)}
        model, cases = review.build_model_and_cases()
        if kind == "log":
            write_log(build_segmented_log(cases).to_frame(), path)
        else:
            write_model(model, path)
        self._replaceable.add(path)
        return {"savedPath": str(path)}
