"""`spacy-ncl build`."""

from pathlib import Path
from typing import Annotated

import typer

from ..bundle import check_model_destination
from ..terminal import exiting_on_termination, printable


def build(
    vocabulary: Annotated[
        Path, typer.Argument(help="A table of code, title[, parent] rows, an OBO file or a ClaML file.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write the model to.")],
    aliases: Annotated[
        list[Path] | None, typer.Option(help="A file of text, code rows, or a folder of them. May be repeated.")
    ] = None,
    text: Annotated[
        list[Path] | None, typer.Option(help="Unlabelled notes, in any form that `notes` reads. May be repeated.")
    ] = None,
    umls: Annotated[Path | None, typer.Option(help="Your MRCONSO.RRF, to take aliases from.")] = None,
    umls_source: Annotated[
        str | None, typer.Option(metavar="SAB", help="The UMLS source that the codes are from. Default: they are CUIs.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="Such as en or es. Default: a ClaML file's own, or else none in particular.")
    ] = None,
) -> None:
    """Build a model for your own vocabulary."""
    # Imported here, as the other commands need none of training.
    from ..building.inputs import read_inputs

    check_model_destination(output)
    inputs = read_inputs(
        vocabulary, aliases=aliases or (), text=text or (), umls=umls, umls_source=umls_source, language=language
    )
    print(printable(inputs.summary()), flush=True)
    from ..building.model import train_model

    with exiting_on_termination():
        train_model(inputs).write(output)
    print(f"The model is in {output.absolute()}; give that to --model, or to the setting pretrained.")
