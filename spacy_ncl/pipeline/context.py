"""Links spans in the light of their document."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

from spacy.tokens import Span

from ..context.assertion import assess, highest_priority
from ..context.reading import Place, Reading
from ..context.stated import read_string
from ..link import HISTORICAL, PATIENT_KEY, PRESENT, Link, changed, shift_triggers
from ..linking.linker import MAX_CHARACTERS, Linker
from ..mention import Mention
from ..mentions.finder import keeps_confidence, says_both
from ..mentions.surroundings import Surroundings, with_history
from ..text.cues import History
from .findings import Finding, read_finding
from .flags import flagged_assertion, may_be_flagged
from .reading import reading_of

LinkTexts = Callable[[Iterable[str | Mention]], Iterator[Link]]


class _Asked(NamedTuple):
    text: str
    finding: Finding
    # The words to link: with the modifiers around the span, if it has any, and without.
    wordings: list[str]
    # A "with ..." after the span, which counts if one code says both.
    complication: str | None = None


def link_spans(spans: Sequence[Span], link: LinkTexts, assessors: Set[str], linker: Linker) -> list[Link]:
    """`link` is called once, with a text for each span. `linker` judges the rival wordings first."""
    if not linker.bundle.vocabulary.is_english:
        links = link([span.text for span in spans])
        of_others = PRESENT if "medspacy_context" in assessors else None
        return [
            replace(each, assertion=flagged_assertion(span) or of_others)
            for span, each in zip(spans, links, strict=True)
        ]
    by_doc = (list(group) for _, group in groupby(spans, key=lambda span: id(span.doc)))
    asked = [each for group in by_doc for each in _read(group, assessors, linker)]
    trials = linker.link([wording for each in asked if len(each.wordings) > 1 for wording in each.wordings])
    wordings = _with_complications([_choose(each.wordings, trials) for each in asked], asked, linker)
    chosen = [(words, each.finding.history) for words, each in zip(wordings, asked, strict=True)]
    links = link(list(map(_with_patient, spans, _with_histories(chosen, linker))))
    return [_in_context(span, each, own) for span, each, own in zip(spans, asked, links, strict=True)]


def _with_patient(span: Span, text: str) -> str | Mention:
    patient = span.doc.user_data.get(PATIENT_KEY)
    return text if patient is None else Mention(text, *patient)


def _read(spans: Sequence[Span], assessors: Set[str], linker: Linker) -> Iterator[_Asked]:
    """`spans` are of one Doc."""
    doc = spans[0].doc
    places = [(span.start_char, span.end_char) for span in spans]
    entities = {(ent.start_char, ent.end_char) for ent in doc.ents}
    reading, has_flags = reading_of(doc), may_be_flagged(doc)
    surroundings = Surroundings(reading, places, entities, linker.knows)
    findings = list(map(read_finding, spans))
    assessed = iter(_assess(reading, [place for place, each in zip(places, findings, strict=True) if not each]))
    for span, place, found in zip(spans, places, findings, strict=True):
        finding = found or next(assessed)
        # medspaCy assesses every entity in every way, so its silence is a verdict. That of negspacy is none.
        flagged = flagged_assertion(span) if has_flags else None
        flagged = flagged or (PRESENT if "medspacy_context" in assessors and place in entities else None)
        if flagged not in (None, finding.assertion):
            finding = finding._replace(assertion=str(flagged), triggers=())
            if finding.history is History.PERSONAL and flagged not in (HISTORICAL, PRESENT):
                finding = finding._replace(history=History.NONE)
        own = reading.text[slice(*place)]
        if len(own) > MAX_CHARACTERS or not any(map(str.isalnum, own)):
            yield _Asked(own, finding._replace(history=History.NONE), [own])
        elif finding.words:
            yield _Asked(own, finding, [surroundings.with_side(finding.words, place)])
        else:
            yield _Asked(own, finding, surroundings.wordings(place), surroundings.complicated(place))


def _assess(reading: Reading, places: Sequence[Place]) -> Iterator[Finding]:
    for place, each in zip(places, assess(reading, places), strict=True):
        section = reading.section_at(place[0])
        yield Finding(None, each.assertion, each.history, section and section.kind, each.triggers)


def _choose(wordings: list[str], trials: Iterator[Link]) -> str:
    if len(wordings) == 1:
        return wordings[0]
    links = list(islice(trials, len(wordings)))
    return next(words for words, link in zip(wordings, links, strict=True) if keeps_confidence(link, links))


def _with_complications(wordings: list[str], asked: list[_Asked], linker: Linker) -> list[str]:
    pairs = {at: (wordings[at], wordings[at] + each.complication) for at, each in enumerate(asked) if each.complication}
    links = linker.link([words for pair in pairs.values() for words in pair])
    for at in pairs:
        alone, whole = next(links), next(links)
        if keeps_confidence(whole, [alone]) and says_both(whole, alone):
            wordings[at] = whole.text
    return wordings


def _with_histories(chosen: list[tuple[str, History]], linker: Linker) -> list[str]:
    """Leaves "history of" off a lasting condition, where those words would only cost it its code."""
    texts = [with_history(words, history) for words, history in chosen]
    personal = [at for at, (_, history) in enumerate(chosen) if history is History.PERSONAL]
    uncoded = [
        at for at, link in zip(personal, linker.link(texts[at] for at in personal), strict=True) if not link.code
    ]
    for at, link in zip(uncoded, linker.link(chosen[at][0] for at in uncoded), strict=True):
        if link.code and linker.bundle.rules.after_history(link.code, History.PERSONAL) == link.code:
            texts[at] = link.text
    return texts


def _in_context(span: Span, asked: _Asked, link: Link) -> Link:
    """What the context says or what the span's own words do, whichever has priority."""
    text, finding = asked.text, asked.finding
    assertion, triggers = highest_priority((finding.assertion, link.assertion)), finding.triggers
    if assertion != finding.assertion:
        stated = read_string(text, reading_of(span.doc).rules) if link.triggers else None
        triggers = shift_triggers(stated.assessment.triggers, span.start_char) if stated else ()
    return changed(link, text=text, assertion=assertion, section=finding.section, triggers=triggers)
