"""`spacy-ncl build`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import NclError
from ..io.extras import require_extra
from ..io.terminal import printable
from ..model.bundle import check_model_destination
from ..model.privacy import owner_only


def build(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write the model to.")],
    vocabulary: Annotated[
        Path | None, typer.Argument(help="A table of code, title[, parent] rows, an OBO file or a ClaML file.")
    ] = None,
    base: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Start from this ICD model, and not a vocabulary.")
    ] = None,
    release: Annotated[
        Path | None, typer.Option(help="With --from: the CDC's zip of another ICD-10-CM release, or its folder.")
    ] = None,
    aliases: Annotated[
        list[Path] | None, typer.Option(help="A file of text, code rows, or a folder of them. May be repeated.")
    ] = None,
    text: Annotated[
        list[Path] | None, typer.Option(help="Unlabelled notes, in any form that `notes` reads. May be repeated.")
    ] = None,
    umls: Annotated[Path | None, typer.Option(help="Your MRCONSO.RRF, to take aliases from.")] = None,
    umls_source: Annotated[
        str | None,
        typer.Option(
            metavar="SAB", help="The UMLS source of the codes. Default: CUIs, or with --from the model's own."
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="Such as en or es. Default: a ClaML file's own, or else none in particular.")
    ] = None,
) -> None:
    """Build a model for your own vocabulary, or from an ICD model for another release or with your own wording."""
    require_extra("train", "build")
    check_model_destination(output)
    # Imported in the branches, as the other commands need none of training.
    if base is not None and vocabulary is None:
        if language:
            raise NclError("A model keeps its language, so --language does not go with --from; leave it out.")
        from ..training.release.run import Additions, extend

        extend(base, Additions(release, aliases or (), text or (), umls, umls_source), output)
    elif vocabulary is not None and base is None and release is None:
        from ..training.vocabulary.inputs import read_inputs

        inputs = read_inputs(
            vocabulary, aliases=aliases or (), text=text or (), umls=umls, umls_source=umls_source, language=language
        )
        print(printable(inputs.summary()), flush=True)
        from ..training.vocabulary.model import train_model

        with owner_only(bool(aliases or text)):
            train_model(inputs).write(output)
    else:
        raise NclError("Give either a vocabulary's file, or --from with a model; --release needs --from icd10cm.")
    print(f"The model is in {output.absolute()}; give that to --model, or to the setting pretrained.")
