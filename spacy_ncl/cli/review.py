"""`spacy-ncl review`."""

from typing import Annotated

import typer

from ..feedback.review.controller import MIN_ANSWERS, Controller
from ..feedback.review.job import RetrainingJob
from ..feedback.review.server import serve
from ..model.bundle import Bundle, locate
from .feedback import MinAnswersOption, StoreArgument, open_store
from .options import DEFAULT_MODEL, ModelOption, ReleaseOption


def review(
    store: StoreArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 8642,
    min_answers: MinAnswersOption = MIN_ANSWERS,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Serve the page on which people answer the links in a feedback store."""
    bundle = Bundle.read(locate(model)).in_release(release)
    controller = Controller(open_store(store, bundle), bundle, min_answers)
    options = [f"--model={model}", f"--release={bundle.ontology.release}", f"--min-answers={min_answers}"]
    job = RetrainingJob([str(controller.store.path), *options])
    serve(controller, job, port)
