"""Coded notes as one HTML page that needs no other file. Its script builds the index, so notes can be streamed."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...encounter.result import ClinicianQuery, Encounter, LeftOut, Place, ReportedCode
from ...model.bundle import Bundle
from ...ontology.checks import check_codes
from .coded import CodedNote, NoteMention
from .summary import summarise


@dataclass
class _Choice:
    """A row that can be chosen to see its evidence. `key` counts from 0, the reported codes first."""

    key: int
    subject: ReportedCode | ClinicianQuery | LeftOut | NoteMention
    places: Sequence[Place]
    quotes: list[str]
    triggers: list[Place]
    trigger_quotes: list[str]


class _Segment(NamedTuple):
    """A stretch of text inside which no mention, evidence or trigger starts or ends."""

    text: str
    mention: NoteMention | None
    ends_mention: bool
    evidence_of: list[int]
    trigger_of: list[int]
    is_reported: bool
    # The positions on the claim of the codes whose evidence ends here.
    positions: list[int]


def write_report(notes: Iterable[CodedNote], stream: TextIO, bundle: Bundle) -> None:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (files(__package__).joinpath(f"templates/report.{end}").read_text("utf8") for end in ("css", "js"))
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    articles = (_article(coded, bundle.in_release(coded.note.release)) for coded in notes)
    page = templates.get_template("report.html")
    stream.writelines(page.generate(style=style, script=script, policy=policy, articles=articles))


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _article(coded: CodedNote, bundle: Bundle) -> dict[str, Any]:
    encounter, rows = coded.encounter, _Rows(coded)
    assert encounter is not None
    codes = [rows.add(each, each.evidence) for each in encounter.codes]
    queries = [rows.add(each, each.evidence) for each in encounter.queries]
    left_out = {
        reason: [rows.add(alike[0], [(each.start, each.end) for each in alike]) for alike in by_code.values()]
        for reason, by_code in _by_reason_and_code(encounter).items()
    }
    uncoded = [rows.add(alike[0], [(each.start, each.end) for each in alike]) for alike in _uncoded(coded, codes)]
    summary, flags = summarise(coded, bundle), check_codes(bundle.ontology, [each.code for each in encounter.codes])
    return {
        "note": coded.note,
        "encounter": encounter,
        "codes": codes,
        "queries": queries,
        "left_out": left_out,
        "uncoded": uncoded,
        "flags": flags,
        "summary": summary._replace(flags=[flag for flag in summary.flags if flag not in flags]),
        "segments": _segments(coded, rows.choices, len(codes)),
    }


class _Rows:
    """Numbers a note's choices, and finds the words and triggers of each."""

    def __init__(self, coded: CodedNote) -> None:
        self.choices: list[_Choice] = []
        self._text = coded.note.text
        self._triggers = {
            offset: [(each.start, each.end) for each in mention.link.triggers]
            for mention in coded.mentions
            for offset in range(mention.start, mention.end)
        }

    def add(self, subject: ReportedCode | ClinicianQuery | LeftOut | NoteMention, places: Sequence[Place]) -> _Choice:
        found = [self._triggers[at] for place in places for at in range(*place) if at in self._triggers]
        # A code that is stated plainly somewhere does not rest on the "PMH" over another of its mentions.
        is_plain = isinstance(subject, ReportedCode | ClinicianQuery) and not all(found)
        triggers = [] if is_plain else sorted({each for triggers in found for each in triggers})
        key = len(self.choices)
        self.choices.append(_Choice(key, subject, places, self._quote(places), triggers, self._quote(triggers)))
        return self.choices[-1]

    def _quote(self, places: Sequence[Place]) -> list[str]:
        quotes: dict[str, str] = {}
        for start, end in _joined(places):
            words = " ".join(self._text[start:end].split())
            quotes.setdefault(words.casefold(), words)
        return list(quotes.values())


def _joined(places: Sequence[Place]) -> list[Place]:
    """In order, with those that overlap as one."""
    joined: list[Place] = []
    for start, end in sorted(places):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _by_reason_and_code(encounter: Encounter) -> dict[tuple[str, str], dict[str, list[LeftOut]]]:
    groups: dict[tuple[str, str], dict[str, list[LeftOut]]] = defaultdict(lambda: defaultdict(list))
    for each in encounter.left_out:
        groups[each.reason, each.rule][each.code].append(each)
    return groups


def _uncoded(coded: CodedNote, codes: list[_Choice]) -> Iterable[list[NoteMention]]:
    """The mentions that got no code and support none, with those of one wording and assertion together."""
    cited = {offset for code in codes for place in code.places for offset in range(*place)}
    groups = defaultdict(list)
    for mention in coded.mentions:
        if mention.link.code is None and not cited.issuperset(range(mention.start, mention.end)):
            groups[mention.text.casefold(), mention.assertion].append(mention)
    return groups.values()


def _segments(coded: CodedNote, choices: list[_Choice], code_count: int) -> Iterator[_Segment]:
    """Evidence may overlap mentions and other evidence, which elements cannot, so the text is cut at every edge."""
    text = coded.note.text
    mentions = [[(each.start, each.end)] for each in coded.mentions]
    layers = (mentions, [each.places for each in choices], [each.triggers for each in choices])
    edges = sorted({0, len(text), *(edge for layer in layers for places in layer for each in places for edge in each)})
    in_mention, evidence_of, trigger_of = (_covering(edges, layer) for layer in layers)
    for at, (start, end) in enumerate(pairwise(edges)):
        mention = coded.mentions[in_mention[at][0]] if in_mention[at] else None
        codes = [number for number in evidence_of[at] if number < code_count]
        yield _Segment(
            text[start:end],
            mention,
            mention is not None and mention.end == end,
            evidence_of[at],
            trigger_of[at],
            bool(codes),
            [number + 1 for number in codes if number not in evidence_of[at + 1]],
        )


def _covering(edges: list[int], owners: Sequence[Sequence[Place]]) -> list[list[int]]:
    """For the stretch after each edge, the numbers of the owners that have a place over it."""
    index = {edge: at for at, edge in enumerate(edges)}
    covering: list[list[int]] = [[] for _ in edges]
    for number, places in enumerate(owners):
        for at in {at for start, end in places for at in range(index[start], index[end])}:
            covering[at].append(number)
    return covering
