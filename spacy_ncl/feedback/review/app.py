"""The review page's routes, and the guards on them."""

import hmac
import mimetypes
import sys
import traceback
from pathlib import Path
from typing import Any, TypeVar, get_args

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from ...errors import NclError
from ...link import ASSERTIONS
from ..answers import Answer, Kind
from ..retrained import REPORT, numbered_folder
from ..store import StoreUnavailable
from ..wording import MAX_WORDING_LENGTH, tidy
from .codes import search
from .confirmation import assess_answers
from .controller import Controller
from .job import RetrainingJob
from .lists import LISTS, Filter
from .queue import ReviewQueue

_Value = TypeVar("_Value")
_MAX_LISTED = 200
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    # Inline styles and data images are for the reports, which the page shows in a sandboxed frame.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(controller: Controller, job: RetrainingJob, token: str) -> Flask:
    """Every route that touches the store is a POST, so that no address holds a mention or a search."""
    app = Flask(__name__, static_folder=Path(__file__).parent / "page", static_url_path="/page")
    app.config["MAX_CONTENT_LENGTH"] = 64 * 1024
    # Windows may map .js to text/plain, which a browser refuses for a module.
    mimetypes.add_type("text/javascript", ".js")
    _guard(app, token)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    _add_reviewing_routes(app, controller)
    _add_retraining_routes(app, controller, job)
    return app


def _queue(controller: Controller) -> ReviewQueue:
    return ReviewQueue(controller.store, controller.linker, _field("reviewer", str))


def _add_reviewing_routes(app: Flask, controller: Controller) -> None:
    @app.post("/api/next")
    def next_item() -> dict[str, Any]:
        return {"item": _queue(controller).next_item()}

    @app.post("/api/open")
    def open_item() -> dict[str, Any]:
        return {"item": _queue(controller).open_item(_field("id", int))}

    @app.post(f"/api/<any({', '.join(get_args(Kind))}):kind>")
    def act(kind: Kind) -> dict[str, Any]:
        return _queue(controller).act(
            _field("id", int),
            kind,
            Answer(None) if kind == "skip" else _answer(),
            revision=_field("revision", int),
            in_context=bool(_optional("in_context", bool)),
            confirmed=bool(_optional("confirmed", bool)),
            request=_optional("request", str),
        )

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        return _queue(controller).undo(_optional("action", int))

    @app.post(f"/api/list/<any({', '.join(LISTS)}):name>")
    def listing(name: str) -> dict[str, Any]:
        wanted = Filter(*(tidy(_optional(each, str) or "") for each in Filter._fields))
        start, size = _optional("offset", int) or 0, min(_optional("limit", int) or _MAX_LISTED, _MAX_LISTED)
        assess_answers(controller.store, controller.linker)
        return _queue(controller).listing(name, wanted, slice(start, start + size))

    @app.post("/api/search")
    def find() -> dict[str, Any]:
        return search(tidy(_field("text", str))[:MAX_WORDING_LENGTH], controller.linker)

    @app.post("/api/code")
    def code() -> dict[str, Any]:
        return _queue(controller).code_for(_field("id", int), _optional("code", str))


def _add_retraining_routes(app: Flask, controller: Controller, job: RetrainingJob) -> None:
    @app.post("/api/status")
    def status() -> dict[str, Any]:
        ontology = controller.linker.bundle.ontology
        # The job is read before the models, so that one that is seen to have finished has its model in the list.
        progress, new_answers = job.status, controller.new_answers()
        return _queue(controller).status() | {
            "store": controller.store.path.name,
            "code_set": f"{ontology.system} {ontology.release}",
            "job": progress,
            "new_answers": new_answers,
            "enough": controller.min_answers,
            **controller.models(),
        }

    @app.post("/api/retrain")
    def retrain() -> dict[str, Any]:
        if (missing := controller.min_answers - controller.new_answers()) > 0:
            raise NclError(f"There are too few new answers to retrain; give {missing} more.")
        job.start()
        return {}

    @app.post("/api/use")
    def use_model() -> dict[str, Any]:
        controller.use(_field("number", int))
        return {}

    @app.post("/api/changes")
    def changes() -> dict[str, Any]:
        return {"changes": controller.changes(_field("number", int))}

    @app.post("/api/report")
    def report() -> dict[str, Any]:
        path = numbered_folder(controller.store, _field("number", int)) / REPORT
        if not path.is_file():
            raise NclError(f"{path} is missing; restore it from a copy.")
        return {"html": path.read_text("utf8")}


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


def _optional(name: str, kind: type[_Value]) -> _Value | None:
    return None if _body().get(name) is None else _field(name, kind)


def _answer() -> Answer:
    """A null code means no diagnosis, so a missing one is refused."""
    code = None if _body().get("code", "") is None else _field("code", str)
    additional, assertion = _optional("additional", list), _optional("assertion", str)
    if assertion not in (None, *ASSERTIONS):
        abort(400, "The request has no valid assertion; reload the page.")
    return Answer(code, None if additional is None else tuple(additional), assertion)
