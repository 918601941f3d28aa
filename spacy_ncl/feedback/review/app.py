"""The review page's routes. They are private, and change with the page."""

import hmac
import sys
import traceback
from pathlib import Path
from typing import Any, TypeVar, get_args

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from ...errors import NclError
from ...linking.linker import Linker
from ..answers import Kind
from ..retrained import REPORT, numbered_folder
from ..store import StoreUnavailable
from ..wording import MAX_WORDING_LENGTH, tidy
from .controller import Controller, RetrainingJob
from .queue import ReviewQueue
from .search import search

_Value = TypeVar("_Value")
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    # Inline styles and data images are for the reports, which the page shows in a sandboxed frame.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(linker: Linker, controller: Controller, job: RetrainingJob, token: str) -> Flask:
    """Every route that touches the store is a POST, so that no address holds a mention or a search."""
    app = Flask(__name__, static_folder=Path(__file__).parent / "page", static_url_path="/page")
    app.config["MAX_CONTENT_LENGTH"] = 64 * 1024
    ontology = linker.bundle.ontology
    _guard(app, token)

    def queue() -> ReviewQueue:
        return ReviewQueue(controller.store, ontology, _field("reviewer", str))

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.post("/api/status")
    def status() -> dict[str, Any]:
        shown = ("number", "answers", "state", "summary", "made_at")
        return {
            "store": controller.store.path.name,
            "code_set": f"{ontology.system} {ontology.release}",
            "counts": queue().counts(),
            # Before the models, so that a job that is seen to have finished has its model in the list.
            "job": job.status,
            "new_answers": controller.new_answers(),
            "enough": controller.min_answers,
            "models": [{name: row[name] for name in shown} for row in controller.models()],
        }

    @app.post("/api/next")
    def next_item() -> dict[str, Any]:
        return {"item": queue().next_item()}

    @app.post("/api/open")
    def open_item() -> dict[str, Any]:
        return {"item": queue().open_item(_field("id", int))}

    @app.post(f"/api/<any({', '.join(get_args(Kind))}):kind>")
    def act(kind: Kind) -> dict[str, Any]:
        is_blank = _body().get("code", "") is None
        code = None if is_blank or kind == "skip" else _field("code", str)
        return {"item": queue().act(_field("id", int), kind, code, _field("revision", int))}

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        return {"item": queue().undo()}

    @app.post("/api/list/<any(answered, disputed, skipped):name>")
    def listing(name: str) -> dict[str, Any]:
        return {"items": queue().listing(name, _field("text", str))}

    @app.post("/api/search")
    def find() -> dict[str, Any]:
        return search(tidy(_field("text", str))[:MAX_WORDING_LENGTH], linker)

    @app.post("/api/retrain")
    def retrain() -> dict[str, Any]:
        if (missing := controller.min_answers - controller.new_answers()) > 0:
            raise NclError(f"There are too few new answers to retrain; give {missing} more.")
        job.start()
        return {}

    @app.post("/api/report")
    def report() -> dict[str, Any]:
        path = numbered_folder(controller.store, _field("number", int)) / REPORT
        if not path.is_file():
            raise NclError(f"{path} is missing; restore it from a copy.")
        return {"html": path.read_text("utf8")}

    return app


def _guard(app: Flask, token: str) -> None:
    @app.before_request
    def check_caller() -> None:
        # Any port will do, as an SSH tunnel may change it.
        host = request.headers.get("Host", "")
        if host.rsplit(":", 1)[0] not in _LOOPBACK_NAMES:
            abort(403, "This page is served only to 127.0.0.1 and localhost; open the address that was printed.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Other sites may not use this page; open the address that was printed.")
        offered = request.headers.get("Authorization", "").encode()
        if request.endpoint not in ("page", "static") and not hmac.compare_digest(offered, f"Bearer {token}".encode()):
            abort(401, "The token is missing or out of date; use the one that `spacy-ncl review` printed.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[dict[str, Any], int]:
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code or 500
        if isinstance(error, NclError):
            return {"error": str(error)}, 503 if isinstance(error, StoreUnavailable) else 400
        # An exception's message may quote a mention, so only its kind and its place are shown.
        print(f"{type(error).__name__} in", *traceback.format_tb(error.__traceback__), sep="\n", file=sys.stderr)
        return {"error": "The server met a fault; its terminal shows where."}, 500


def _body() -> dict[str, Any]:
    body = request.get_json(silent=True)
    return body if isinstance(body, dict) else {}


def _field(name: str, kind: type[_Value]) -> _Value:
    value: Any = _body().get(name)
    if (isinstance(value, int) and not 0 <= value < 2**63) or type(value) is not kind:
        abort(400, f"The request has no valid {name}; reload the page.")
    return value
