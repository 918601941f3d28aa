"""Gathers one problem from the whole note: its type, stage, site and side, wherever the clinician stated them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..link import Link
from ..mention import Mention
from ..ontology.codes import Kind, kind_of
from .claim import Claim, Linking, Problem, Standing
from .instructions import add_companions
from .note import INPATIENT, CodedSpan
from .phrases import WORD, Hit
from .result import Place
from .sides import Sides, sites_of
from .tables import codes, table
from .titles import details_of, fullest_code, is_vague, lacks_side, meanings, stems, with_side

_LACKS_SITE = re.compile(r"unspecified (?:site|joint|body region|part of limb|limb)|site unspecified|, unspecified$")
_NO_SITE = re.compile(
    r"\b(?:\w+(?:ectomy|scopy)|biops\w+|excision\w*|resection|core|needle|shave|punch|mass|polyp|lesion|left|right)\b|[^\w\s]",
    re.I,
)
_RESOLVED = re.compile(r"[, ]*\b(?:now )?resolv\w+", re.I)
_ANSWERED = 0.5
# These bound the work for one problem, so that time stays linear in a long note.
_MOST_KIN, _MOST_SENTENCES, _WINDOW = 40, 8, 7


class _Rewording(NamedTuple):
    words: str
    evidence: list[Place]
    kind: str


def gather_details(claim: Claim) -> Linking:
    others, sides = _OtherMentions(claim), Sides(claim.note)
    for problem in claim:
        others.sharpen(problem)
    yield from _link_again(claim, sides)
    if claim.is_icd10cm:
        add_companions(claim)
    if not claim.ontology._is_custom:
        for problem in claim:
            _choose_side(claim, _choose_fullest(claim, problem), sides)
    _keep_most_specific(claim)
    for problem in claim:
        others.attach(problem)


def is_vaguer(claim: Claim, code: str, other: str) -> bool:
    """True where `other` says all that `code` does, and more."""
    if claim.ontology._is_custom:
        return code in claim.ontology[other].ancestors
    title = claim.title(code)
    if code == other or code[:3] != other[:3] or not is_vague(title):
        return False
    own, others = details_of(title), details_of(claim.title(other))
    return own < others or own == others and lacks_side(claim.bundle, code) and not lacks_side(claim.bundle, other)


class _OtherMentions:
    """The patient's own mentions, by category and by word."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._by_code: dict[str, list[CodedSpan]] = defaultdict(list)
        for span in claim.note.spans:
            if span.link.code and span.is_affirmed and span.section not in ("allergies", "family_history"):
                self._by_code[span.link.code].append(span)
        self._by_word: dict[str, dict[str, None]] = defaultdict(dict)
        for code, spans in self._by_code.items():
            for key in (code[:3], *spans[0].link.rewritten.split()):
                self._by_word[key][code] = None

    def sharpen(self, problem: Problem) -> None:
        """Takes the code of a fuller mention of the same condition."""
        claim = self._claim
        if not claim.holds(problem) or problem.link is None or claim.is_in("supplementary", problem.code):
            return
        fuller = [code for code in self._fuller(problem, problem.link) if code not in claim.problems]
        fullest = [code for code in fuller if not any(is_vaguer(claim, code, other) for other in fuller)]
        if len(fullest) > 1 and problem.standing < Standing.LISTED:
            choices = "; or ".join(claim.title(code).lower() for code in fullest[:3])
            claim.ask(f'Which does "{problem.words}" mean: {choices}?', [problem], "I.A.19")
        elif len(fullest) == 1:
            span = self._by_code[fullest[0]][0]
            problem.words, problem.link = span.words, span.link
            problem.confidence = min(problem.confidence, span.link.confidence)
            problem.marks.add("gathered")
            problem.spans.append(span)
            problem.evidence.append((span.start, span.end))
            claim.recode(problem, fullest[0], "I.B.2")

    def attach(self, problem: Problem) -> None:
        """Every mention of a problem is evidence for it."""
        claim, own = self._claim, set(problem.spans)
        linked = {str(span.link.code) for span in own}
        for code in {*list(self._by_word[problem.code[:3]])[:_MOST_KIN], *linked, problem.code}:
            is_free = code not in claim.problems and (code in linked or is_vaguer(claim, code, problem.code))
            if code == problem.code or is_free:
                spans = [span for span in self._by_code.get(code, ()) if span not in own]
                problem.spans += spans
                problem.evidence += [(span.start, span.end) for span in spans]

    def _fuller(self, problem: Problem, link: Link) -> Iterator[str]:
        claim, words = self._claim, set(link.rewritten.split())
        is_symptom, title = claim.is_in("symptom", problem.code), claim.title(problem.code)
        rarest = min((self._by_word[word] for word in words), key=len, default={})
        for code in list({**self._by_word[problem.code[:3]], **rarest})[:_MOST_KIN]:
            other = self._by_code[code][0]
            if code == problem.code or claim.is_in("symptom", code) != is_symptom or other.link.confidence < _ANSWERED:
                continue
            # A test's result is no diagnosis (III.B), though it may show where an injury or a tumour is.
            if (
                other.section in ("results", "physical_exam", "review_of_systems")
                and not link.defaulted
                and code[0] not in "SC"
            ):
                continue
            says_more = words < set(other.link.rewritten.split()) and code[0] == problem.code[0] and is_vague(title)
            if says_more or is_vaguer(claim, problem.code, code) and not is_symptom:
                yield code


def _link_again(claim: Claim, sides: Sides) -> Linking:
    note = claim.note
    first = min(claim, key=lambda each: each.position, default=None)
    wanted = [(problem, each) for problem in claim for each in _rewordings(claim, problem, problem is first)]
    links = yield [Mention(each.words, note.age, note.sex) for _, each in wanted]
    done = set()
    for (problem, rewording), link in zip(wanted, links, strict=True):
        if (
            link.code
            and problem not in done
            and claim.holds(problem)
            and _is_better(claim, problem, link, rewording.kind)
        ):
            done.add(problem)
            problem.words, problem.link = rewording.words, link
            problem.evidence += rewording.evidence
            if link.code != problem.code and rewording.kind != "detail":
                problem.confidence = link.confidence
                problem.marks.add("reworded")
            claim.recode(problem, link.code, "I.B.2")


def _rewordings(claim: Claim, problem: Problem, is_first: bool) -> Iterator[_Rewording]:
    """Wordings to try for a problem, the fullest first."""
    note, link, words = claim.note, problem.link, problem.words
    if link is None or problem.standing is Standing.LISTED and problem.code[0] == "Z":
        return
    if kind_of(problem.code, claim.ontology.system) is Kind.PERSONAL_HISTORY:
        was_treated = _RESOLVED.search(note.text, *problem.statement) and (note.setting == INPATIENT or is_first)
        if was_treated or problem.code.startswith("Z85") and any(note.affirmed("active_cancer", *problem.passage)):
            yield _Rewording(_RESOLVED.sub("", words), [], "active")
        return
    modifiers = _modifiers(claim, problem)
    words = ", ".join([words, *(hit.row["reads"] or note.text[hit.start : hit.end] for hit in modifiers)])
    evidence: list[Place] = [hit[:2] for hit in modifiers]
    title = claim.title(problem.code)
    if note.kind == "pathology" and problem.standing is Standing.STATED:
        for header in _specimens(claim, problem):
            yield _Rewording(
                f"{words} of {_NO_SITE.sub(' ', note.text[slice(*header)])}", [*evidence, header], "specimen"
            )
    if claim.is_in("has_site", problem.code) and _LACKS_SITE.search(title) and problem.standing < Standing.LISTED:
        sites = note.hits("sites", *problem.statement)
        sites = sites or [hit for hit in note.hits("sites") if is_first and note.is_reason(hit.start)]
        for hit in sites[:1]:
            yield _Rewording(f"{words} of {note.text[hit.start : hit.end]}", [*evidence, hit[:2]], "site")
    if modifiers:
        yield _Rewording(words, evidence, "detail")
    if "sex" in link.defaulted and note.sex or not claim.fits_patient(problem.code):
        yield _Rewording(problem.words, [], "patient")


def _modifiers(claim: Claim, problem: Problem) -> list[Hit]:
    note = claim.note
    found: dict[int, Hit] = {}
    for hit in note.hits("modifiers") if claim.is_icd10cm else ():
        if hit.number in found or not codes(hit.row["codes"])[problem.code]:
            continue
        spans = note.spans_in(*note.sentence_place(hit.sentence))
        is_alone = all(
            str(span.link.code)[:3] == problem.code[:3] or span.start <= hit.start < span.end for span in spans
        )
        is_own = (
            problem.passage[0] <= hit.start < problem.passage[1]
            and is_alone
            or problem.statement[0] <= hit.start < problem.statement[1]
        )
        if hit.row["scope"] == "note" or is_own or spans and is_alone and spans[0].is_affirmed:
            if hit.row["reads"].startswith("without") or note.assertion_of(hit) == "present":
                found[hit.number] = hit
    return list(found.values())


def _specimens(claim: Claim, problem: Problem) -> Iterator[Place]:
    """The heading under which a pathologist gives a diagnosis, such as "Colon, sigmoid, biopsy:"."""
    note, span = claim.note, problem.spans[0]
    for number in range(span.sentence, max(span.sentence - 6, -1), -1):
        sentence = note.sentences[number]
        colon = note.text.find(":", sentence.start, min(sentence.end, span.start))
        if sentence.section == span.section and colon > 0:
            # "Right base:" names a part of the one organ that was sent.
            organ = [] if note.hits("organ", sentence.start, colon) else note.hits("organ")[:1]
            yield organ[0][:2] if organ else (sentence.start, colon)
            return


def _is_better(claim: Claim, problem: Problem, link: Link, kind: str) -> bool:
    assert link.code is not None
    if kind == "detail":
        return link.code[:3] == problem.code[:3] or link.code[:2] == problem.code[:2] and link.confidence >= _ANSWERED
    if kind == "site":
        return link.code[0] == problem.code[0] and not _LACKS_SITE.search(
            claim.title(link.code).replace("unspecified limb", "").removesuffix(", unspecified")
        )
    return link.confidence >= _ANSWERED or kind != "specimen" or link.code[0] == problem.code[0]


def _choose_fullest(claim: Claim, problem: Problem) -> Problem:
    """Takes a code of the same category whose title says more, where the note says it too."""
    note, bundle = claim.note, claim.bundle
    if not claim.holds(problem) or problem.standing is Standing.LISTED or not claim.is_icd10cm:
        return problem
    title = claim.title(problem.code)
    stated = note.stems_in(bundle, *problem.statement, without=_others(claim, problem))
    nearby: dict[str, Place] = {}
    if is_vague(title) and not claim.is_in("supplementary", problem.code) and not claim.is_in("symptom", problem.code):
        for place in _places_about(claim, problem):
            nearby = (
                dict.fromkeys(note.stems_in(bundle, *place, without=_others(claim, problem, place)), place) | nearby
            )
    found = fullest_code(bundle, problem.code, stated | stems(WORD.findall(problem.words.lower())), nearby.keys())
    if found is None or not claim.fits_patient(found[0]):
        return problem
    problem.evidence += [
        nearby[stem] if stem not in stated else problem.statement
        for stem in found[1]
        if stem in stated or stem in nearby
    ]
    problem.marks.add("specified")
    return claim.recode(problem, found[0], "I.B.2")


def _others(claim: Claim, problem: Problem, place: Place | None = None) -> list[CodedSpan]:
    """The mentions whose words must not be taken for this problem's: denied, doubted, or another problem."""
    spans = claim.note.spans_in(*(place or problem.statement))
    return [
        span
        for span in spans
        if span not in problem.spans
        and (
            not span.is_affirmed
            or place is not None
            and span.link.code in claim.problems
            and str(span.link.code)[:3] != problem.code[:3]
            and not _shares_word(span, problem)
        )
    ]


def _shares_word(span: CodedSpan, problem: Problem) -> bool:
    return "derived" in problem.marks and span.start >= problem.statement[0] and span.end <= problem.statement[1]


def _places_about(claim: Claim, problem: Problem) -> Iterator[Place]:
    """The words around each other use of the problem's head word, and the title of an operation or a test."""
    note = claim.note
    own = details_of(claim.title(problem.code))
    words = WORD.findall(problem.words.lower()) or WORD.findall(claim.title(problem.code).lower())
    heads = {
        stem
        for word in words
        if not sites_of(word) and word not in _qualifiers()
        for stem in meanings(claim.bundle, word)
        if stem in own or len(word) > 5
    }
    yield from note.around(claim.bundle, heads, _WINDOW)[:_MOST_SENTENCES]
    if note.kind in ("operative", "imaging"):
        for section in note.reading.sections:
            if section.kind in ("procedure", "preoperative_diagnosis") or section is note.reading.sections[0]:
                yield section.start, min(section.end, section.start + 150)


@cache
def _qualifiers() -> frozenset[str]:
    return frozenset(word for row in table("qualifiers") for word in row["words"].split())


def _choose_side(claim: Claim, problem: Problem, sides: Sides) -> None:
    if not claim.holds(problem) or not lacks_side(claim.bundle, problem.code):
        return
    note = claim.note
    sites = sites_of(f"{problem.link.rewritten if problem.link else ''} {problem.words} {claim.title(problem.code)}")
    is_alone = all(span in problem.spans or "derived" in problem.marks for span in note.spans_in(*problem.statement))
    own = sides.within(problem.statement) if is_alone and problem.standing is Standing.STATED else None
    found = [own] if own else next(filter(None, map(sides.of_site, sites)), [])
    if len(found) != 1 and note.kind in ("operative", "imaging") and (of_procedure := sides.of_procedure()):
        found = [of_procedure]
    if len(found) == 1:
        first, *other = with_side(claim.bundle, problem.code, found[0].side)
        problem.evidence.append(found[0].place)
        problem.marks.add("sided")
        problem = claim.recode(problem, first, "I.B.13")
        for code in other:
            claim.derive(code, "I.B.13", problem)
    elif problem.standing < Standing.LISTED:
        question = "The note gives both sides. Which is affected" if found else "Which side is affected"
        claim.ask(
            f'{question} by "{problem.words or claim.title(problem.code)}"?',
            [problem],
            "I.B.13",
            [each.place for each in found],
        )
        problem.marks.add("no side")


def _keep_most_specific(claim: Claim) -> None:
    by_category = defaultdict(list)
    for problem in claim:
        by_category["" if claim.ontology._is_custom else problem.code[:3]].append(problem)
    for problems in by_category.values():
        for problem in problems:
            fuller = next(
                (
                    each
                    for each in problems[:_MOST_KIN]
                    if claim.holds(each) and is_vaguer(claim, problem.code, each.code)
                ),
                None,
            )
            if fuller is not None:
                claim.merge(problem, fuller, "I.B.2")
