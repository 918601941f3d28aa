"""`spacy-ncl review`."""

from typing import Annotated

import typer

from ..feedback.review.controller import MIN_ANSWERS, Controller, RetrainingJob
from ..feedback.review.server import serve
from ..linking.linker import Linker, Settings
from ..model.bundle import Bundle, locate
from .feedback import MinAnswersOption, StoreArgument, open_store
from .options import DEFAULT_MODEL, ModelOption


def review(
    store: StoreArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 8642,
    min_answers: MinAnswersOption = MIN_ANSWERS,
    model: ModelOption = DEFAULT_MODEL,
) -> None:
    """Serve the page on which people answer the links in a feedback store."""
    bundle = Bundle.read(locate(model))
    controller = Controller(open_store(store, bundle), bundle, min_answers)
    job = RetrainingJob([str(controller.store.path), f"--model={model}", f"--min-answers={min_answers}"])
    # Without a saved pipeline's code filter, as reviewers search the whole code set.
    serve(Linker(bundle, Settings()), controller, job, port)
