"""Gathers one problem from the whole note: its type, stage, site and side, wherever the clinician stated them."""

from collections import defaultdict
from collections.abc import Iterator

from ..link import Link
from .claim import ANSWERED, Claim, Linking, Problem, Standing
from .instructions import add_companions
from .note import CodedSpan
from .phrases import WORD
from .result import Place
from .rewording import link_again
from .sides import choose_sides, places_about
from .titles import details_of, is_vague

# This bounds the work for one problem, so that time stays linear in a long note.
_MOST_KIN = 40
_LONGEST_MENTION = 40


def gather_details(claim: Claim) -> Linking:
    others = _OtherMentions(claim)
    for problem in claim:
        others.sharpen(problem)
    yield from link_again(claim)
    if claim.is_icd10cm:
        add_companions(claim)
        for problem in claim:
            _choose_fullest(claim, problem)
    if not claim.ontology._is_custom:
        choose_sides(claim)
    _keep_most_specific(claim)
    for problem in claim:
        others.attach(problem)


def _is_vaguer(claim: Claim, code: str, other: str) -> bool:
    """True where `other` says all that `code` does, and more."""
    if claim.ontology._is_custom:
        return code in claim.ontology[other].ancestors
    title = claim.title(code)
    if code == other or code[:3] != other[:3] or not is_vague(title):
        return False
    side, other_side = claim.titles.side_of(code), claim.titles.side_of(other)
    if side and side != other_side:
        return False
    own, others = details_of(title), details_of(claim.title(other))
    return own < others or own == others and side < other_side or _is_named_injury(claim, code, other)


def _is_named_injury(claim: Claim, code: str, other: str) -> bool:
    """A Colles' fracture says more than "unspecified fracture of the lower end", although its title is shorter."""
    if not claim.is_in("injury", code) or claim.title(other).startswith("Unspecified"):
        return False
    return (
        code[4] == "9" != other[4]
        and "nspecified" in claim.title(code)
        or code[:5] == other[:5]
        and claim.title(code).startswith("Unspecified")
    )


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
        if problem.link is None or problem.is_reviewed or claim.is_in("supplementary", problem.code):
            return
        fuller = [code for code in self._fuller(problem, problem.link) if code not in claim.problems]
        fullest = [code for code in fuller if not any(_is_vaguer(claim, code, other) for other in fuller)]
        if len(fullest) > 1 and problem.standing < Standing.LISTED:
            choices = "; or ".join(claim.title(code).lower() for code in fullest[:3])
            claim.ask(f'Which does "{problem.words}" mean: {choices}?', [problem], "I.A.19")
        elif len(fullest) == 1 and claim.holds(problem):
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
        linked = [span.code for span in problem.spans]
        for code in dict.fromkeys([problem.code, *linked, *list(self._by_word[problem.code[:3]])[:_MOST_KIN]]):
            is_free = code not in claim.problems and (code in linked or _is_vaguer(claim, code, problem.code))
            if code == problem.code or is_free:
                spans = [span for span in self._by_code.get(code, ()) if span not in own]
                problem.spans += spans
                problem.evidence += [(span.start, span.end) for span in spans]

    def _fuller(self, problem: Problem, link: Link) -> Iterator[str]:
        claim, own = self._claim, set(link.rewritten.split())
        is_symptom, title = claim.is_in("symptom", problem.code), claim.title(problem.code)
        # A test's result is no diagnosis (III.B), though it may show where an injury or a tumour is.
        trusts_findings = link.defaulted or claim.is_in("injury", problem.code) or claim.is_in("neoplasm", problem.code)
        rarest = min((self._by_word[word] for word in sorted(own)), key=len, default={})
        for code in list({**self._by_word[problem.code[:3]], **rarest})[:_MOST_KIN]:
            other = self._by_code[code][0]
            if code == problem.code or claim.is_in("symptom", code) != is_symptom or other.link.confidence < ANSWERED:
                continue
            if other.section in ("results", "physical_exam", "review_of_systems") and not trusts_findings:
                continue
            is_kin = code[0] == problem.code[0] or claim.is_in("injury", code) and claim.is_in("injury", problem.code)
            says_more = own < set(other.link.rewritten.split()) and is_kin and is_vague(title)
            if says_more or _is_vaguer(claim, problem.code, code) and not is_symptom:
                yield code


def _choose_fullest(claim: Claim, problem: Problem) -> None:
    """Takes a code of the same category whose title says more, where the note says it too."""
    code = problem.code
    if not claim.holds(problem) or problem.standing is Standing.LISTED or problem.is_reviewed:
        return
    is_sure = problem.confidence >= ANSWERED
    if is_sure and not is_vague(claim.title(code)) or claim.is_in("supplementary", code):
        return
    statement = claim.near(problem)
    stated = claim.stems_in(*statement, without=_of_others(claim, problem, statement))
    linked = frozenset().union(*map(claim.titles.meanings, WORD.findall(problem.words.lower())))
    nearby: dict[str, Place] = {}
    for place in (
        ()
        if claim.is_in("symptom", code) or claim.is_in("secondary_malignancy", code)
        else places_about(claim, problem)
    ):
        nearby = dict.fromkeys(claim.stems_in(*place, without=_of_others(claim, problem, place)), place) | nearby
    found = claim.titles.fullest(code, stated | linked & details_of(claim.title(code)), nearby.keys())
    # The linker has weighed the problem's own words already.
    if found is not None and not (is_sure and found[1] <= linked) and claim.fits_patient(found[0]):
        for stem in found[1]:
            words = WORD.finditer(claim.note.text, *(statement if stem in stated else nearby[stem]))
            problem.evidence += [word.span() for word in words if stem in claim.titles.meanings(word[0].lower())][:1]
        problem.marks.add("specified")
        claim.recode(problem, found[0], "I.B.2")


def _of_others(claim: Claim, problem: Problem, place: Place) -> list[CodedSpan]:
    """The mentions whose words must not be taken for this problem's: denied, doubted, or of another problem."""

    def is_other(code: str | None) -> bool:
        if code is None or code[:3] == problem.code[:3] or "derived" in problem.marks:
            return False
        return code in claim.problems or claim.is_in("supplementary", code)

    spans = claim.note.spans_in(max(place[0] - _LONGEST_MENTION, 0), place[1])
    return [span for span in spans if span not in problem.spans and (not span.is_affirmed or is_other(span.link.code))]


def _keep_most_specific(claim: Claim) -> None:
    by_category = defaultdict(list)
    for problem in claim:
        by_category["" if claim.ontology._is_custom else problem.code[:3]].append(problem)
    for problems in by_category.values():
        for problem in problems:
            for other in problems[:_MOST_KIN]:
                if claim.holds(other) and _is_vaguer(claim, problem.code, other.code):
                    claim.merge(problem, other, "I.B.2")
