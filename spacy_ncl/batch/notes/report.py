"""Coded notes as one HTML page that needs no other file, and no script."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...model.bundle import Bundle
from .coded import CodedNote, NoteMention
from .summary import summarise

_NOT_AFFIRMED = ("negated", "uncertain", "hypothetical", "family")


def write_report(notes: Iterable[CodedNote], stream: TextIO, bundle: Bundle) -> None:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    articles = (
        (coded.note, _segments(coded), summarise(coded, bundle.in_release(coded.note.release)), _not_affirmed(coded))
        for coded in notes
    )
    stream.writelines(templates.get_template("report.html").generate(ontology=bundle.ontology, articles=articles))


def _segments(coded: CodedNote) -> Iterator[tuple[str, NoteMention | None]]:
    """Each stretch of plain text, with the mention that follows it."""
    end = 0
    for mention in coded.mentions:
        yield coded.note.text[end : mention.start], mention
        end = mention.end
    yield coded.note.text[end:], None


def _not_affirmed(coded: CodedNote) -> list[tuple[str, str, str]]:
    rows = (
        (mention.link.code, mention.text, assertion)
        for assertion in _NOT_AFFIRMED
        for mention in coded.mentions
        if mention.assertion == assertion and mention.link.code
    )
    return list(dict.fromkeys(rows))
