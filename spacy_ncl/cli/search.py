"""`spacy-ncl search`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from ..io.terminal import format_table, printable
from ..linking.search import searchable_ontology
from ..ontology.tree import Concept, Ontology
from .link import Format
from .options import DEFAULT_MODEL, ModelOption, ReleaseOption, open_linker

_LINES_SHOWN = 12


def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="Clinical wording, a code or its start.")],
    limit: Annotated[int, typer.Option(min=1, help="List at most this many codes.")] = 20,
    output_format: Annotated[Format, typer.Option("--format", help="A table, or a JSON object a line.")] = Format.table,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Look up codes, with the notes and neighbours of the best one."""
    text, ontology = " ".join(words), searchable_ontology(open_linker(model, release=release).bundle)
    found, code_set = ontology.search(text, limit=limit), f"{ontology.system}, release {ontology.release}"
    if not found:
        typer.echo(f"Nothing in {code_set} matches; try fewer words, or the start of a code.", err=True)
        raise typer.Exit(1)
    if output_format is Format.jsonl:
        for concept in found:
            print(json.dumps(_as_json(ontology, concept)))
        return
    print(format_table([["Code", "Billable", "Description"], *map(_row, found)]), end="\n\n")
    print(*_details(ontology, found[0]), f"Codes of {code_set}.", sep="\n\n")


def _siblings(ontology: Ontology, concept: Concept) -> list[str]:
    return [code for parent in concept.ancestors[:1] for code in ontology.children(parent) if code != concept.code]


def _as_json(ontology: Ontology, concept: Concept) -> dict[str, object]:
    return asdict(concept) | {
        "siblings": _siblings(ontology, concept),
        "children": ontology.children(concept.code),
        "notes": [note._asdict() for note in ontology.notes(concept.code)],
        "system": ontology.system,
        "release": ontology.release,
    }


def _row(concept: Concept) -> list[str]:
    return [printable(concept.code), "yes" if concept.billable else "no", printable(concept.description)]


def _details(ontology: Ontology, concept: Concept) -> list[str]:
    def titled(codes: Sequence[str]) -> list[list[str]]:
        return [[code, ontology[code].description] for code in codes]

    sections = {
        "Above": titled(concept.ancestors[::-1]),
        "Notes on": [[note.kind.replace("_", " "), note.text] for note in ontology.notes(concept.code)],
        "Beside": titled(_siblings(ontology, concept)),
        "Below": titled(ontology.children(concept.code)),
    }
    return [_section(f"{heading} {concept.code}:", rows) for heading, rows in sections.items() if rows]


def _section(heading: str, rows: list[list[str]]) -> str:
    lines = [printable(heading), format_table([list(map(printable, row)) for row in rows[:_LINES_SHOWN]], "  ")]
    more = len(rows) - _LINES_SHOWN
    return "\n".join(lines + ([f"  ... and {more} more, in --format jsonl"] if more > 0 else []))
