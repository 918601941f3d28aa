"""Where in the body each problem is: its side, from wherever the note gives one to that part (I.B.13)."""

import re
from collections import Counter, defaultdict
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from ..text.cues import Side
from .claim import Claim, Problem, Standing
from .note import Note
from .phrases import WORD, Hit
from .result import Place
from .tables import table, words
from .titles import details_of, listed_stems, stem_of, stems

_SIDE = r"(left|right|bilateral(?:ly)?|both|bilat|[lr]t|(?-i:[LR]))"
_BETWEEN = r"(?:[\s-]+(?!(?:and|or|with|to|from|hand\w*|side\w*)\b)\w+){0,3}?"
_BEFORE = re.compile(rf"(?<![\w/]){_SIDE}{_BETWEEN}[\s-]+$", re.I)
_AFTER = re.compile(rf"\w*(?:\s+\w+)?,?\s+(?:on\s+the\s+)?{_SIDE}\s*(?:[.,;)]|$)", re.I)
_NO_SIDE = r"[\s-]+(?:hand[\s-]?(?:ed|dom)|lateral\s+dec|heart|greater|more|>)"
_ANY = re.compile(rf"(?<![\w/]){_SIDE}(?![\w/]|{_NO_SIDE})", re.I)
_TITLE, _REACH, _MOST_PLACES = 200, 45, 8


class _Stated(NamedTuple):
    side: Side
    place: Place
    # Whether it stands in the reason for the visit or in the diagnoses.
    is_telling: bool = True


def places_about(claim: Claim, problem: Problem, *, titles: bool = True) -> list[Place]:
    """The words around each use of the problem's head word, and the title of an operation or a test."""
    note, title = claim.note, claim.title(problem.code)
    named = [word for word in WORD.findall((problem.words or title).lower()) if word not in words("qualifier")]
    named = [word for word in named if not sites_of(word)] or named
    heads = stems(word for word in named if stem_of(word) in details_of(title) or len(word) > 5)
    if claim.is_in("neoplasm", problem.code):
        heads |= listed_stems("growth")
    places = note.around(heads)
    if claim.is_in("neoplasm", problem.code):
        # An operation's story names every part that the surgeon passed.
        places = [place for place in places if note.section_at(place[0]) != "procedure_description"]
    places = places[:_MOST_PLACES]
    if titles and note.kind in ("operative", "imaging"):
        places += [(each.start, min(each.end, each.start + _TITLE)) for each in note.titles]
    return places


def side_before(note: Note, site: Hit) -> re.Match[str] | None:
    return _BEFORE.search(note.text, max(note.sentences[site.sentence].start, site.start - _REACH), site.start)


def choose_sides(claim: Claim) -> None:
    sides = _Sides(claim.note)
    for problem in claim:
        if claim.holds(problem) and claim.titles.lacks_side(problem.code):
            _choose_side(claim, problem, sides)
    for problem in claim:
        if claim.holds(problem) and claim.titles.side_of(problem.code) is Side.RIGHT:
            (left,), both = (claim.titles.with_side(problem.code, side) for side in (Side.LEFT, Side.BILATERAL))
            if left != problem.code and left in claim.problems and len(both) == 1:
                claim.merge(claim.problems[left], claim.recode(problem, both[0], "I.B.13"), "I.B.13")


@lru_cache(maxsize=8192)
def sites_of(wording: str) -> tuple[str, ...]:
    sites = _site_of_word()
    return tuple(dict.fromkeys(sites[word] for word in WORD.findall(wording.lower()) if word in sites))


@cache
def _site_of_word() -> dict[str, str]:
    return {word: row["site"] for row in table("sites") for word in row["words"].split()}


def _choose_side(claim: Claim, problem: Problem, sides: "_Sides") -> None:
    note, name = claim.note, problem.words or claim.title(problem.code)
    found = sides.within(claim.near(problem)) if problem.standing is Standing.STATED else []
    if not found and not words("pair").isdisjoint(WORD.findall(problem.words.lower())):
        found = [_Stated(Side.BILATERAL, problem.evidence[0])]
    sites = sites_of(f"{problem.link.rewritten if problem.link else ''} {name} {claim.title(problem.code)}")
    found = found or next(filter(None, map(sides.of_site, sites)), [])
    if len(found) != 1:
        found = sides.beside(places_about(claim, problem, titles=False), problem, sites) or found
    if not found and problem.standing is Standing.STATED:
        found = sides.beside([problem.statement], problem, sites)
    if len(found) != 1 and note.kind in ("operative", "imaging"):
        # An operation or a test is on one side, whichever part its title names.
        found = sides.within(*((each.start, min(each.end, each.start + _TITLE)) for each in note.titles)) or found
    if len(found) == 1:
        first, *other = claim.titles.with_side(problem.code, found[0].side)
        problem.evidence.append(found[0].place)
        problem.marks.add("sided")
        problem = claim.recode(problem, first, "I.B.13")
        for code in other:
            claim.derive(code, "I.B.13", problem)
    elif problem.standing < Standing.LISTED:
        question = "The note gives both sides. Which is affected" if found else "Which side is affected"
        claim.ask(f'{question} by "{name}"?', [problem], "I.B.13", [each.place for each in found])
        problem.marks.add("no side")


def _side(word: str) -> Side:
    return next(side for side in Side if side and word.lower() in words(side.name.lower()))


class _Sides:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._of_sites: dict[str, list[_Stated]] = {}

    def within(self, *places: Place) -> list[_Stated]:
        """The side of some stretches of text, if they name just one."""
        found = [_Stated(_side(each[1]), each.span()) for at in places for each in _ANY.finditer(self._note.text, *at)]
        return found[:1] if len({each.side for each in found}) == 1 else []

    def beside(self, places: list[Place], problem: Problem, sites: tuple[str, ...]) -> list[_Stated]:
        """The one side that stands near a problem's words, leaving out those of other mentions and other parts."""
        note, found = self._note, []
        for start, end in places:
            others = [each for each in note.spans_in(start, end) if each.code[:3] != problem.code[:3]]
            for match in _ANY.finditer(note.text, start, end):
                parts = {hit.row["site"] for hit in note.hits("sites", match.end(), min(end, match.end() + 20))}
                is_taken = any(each.start - 2 <= match.end() <= each.end for each in others)
                if not is_taken and (not parts or not sites or not parts.isdisjoint(sites)):
                    found.append(_Stated(_side(match[1]), match.span()))
        return found[:1] if len({each.side for each in found}) == 1 else []

    def of_site(self, site: str) -> list[_Stated]:
        if site not in self._of_sites:
            self._of_sites[site] = self._of_site(site)
        return self._of_sites[site]

    def _of_site(self, site: str) -> list[_Stated]:
        """One side where the reason for the visit gives it, or the note mostly does. Several where they disagree."""
        stated = self._by_site.get(site, [])
        stated = [each for each in stated if each.is_telling] or stated
        counts = Counter(each.side for each in stated)
        first = {each.side: each for each in reversed(stated)}
        return [first[side] for side, count in counts.most_common() if 2 * count >= max(counts.values())]

    @cached_property
    def _by_site(self) -> dict[str, list[_Stated]]:
        note, found = self._note, defaultdict(list)
        for hit in note.hits("sites"):
            sentence = note.sentences[hit.sentence]
            if sentence.section in ("past_surgical_history", "family_history"):
                continue
            match = side_before(note, hit) or _AFTER.match(note.text, hit.start, sentence.end)
            if match and not note.hits_beside("normal", hit.sentence):
                side, is_telling = _side(match[1]), note.is_telling(hit.start)
                # Examinations look at both sides as a matter of course.
                if is_telling or side is not Side.BILATERAL:
                    place = min(match.start(), hit.start), max(match.end(1), hit.end)
                    found[hit.row["site"]].append(_Stated(side, place, is_telling))
        return found
