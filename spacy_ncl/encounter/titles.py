"""What a code's title states, and the code of a category that states most of what a text does."""

import re
from collections.abc import Iterable, Set
from functools import cache, lru_cache

from ..model.bundle import Bundle
from ..ontology.families import MISSING
from ..text.cues import Side
from .phrases import WORD
from .tables import table

# Words are compared by their first letters. implied.tsv joins those that differ sooner, as "sacrum" and "sacral" do.
_STEM = 6
_NO_DETAIL = frozenset(
    """unspecified of the and or in with other not elsewhere classified nos site side uncomplicated complication
    complications organism to due by at for on initial encounter closed part region joint left right bilateral
    specified disease diseases disorder disorders current injury induced type stage level""".split()  # noqa: SIM905
)
# A title may hold these without the note saying so: they are the index's defaults.
_DEFAULTS = frozenset(["displa", "primar", "unilat", "female", "male", "accide", "uninte", "degree"])
_STATES_NOTHING = re.compile(
    r"\(.*?\)|\[.*?\]|\b(?:without|not) (?:(?! with | of ).)*?(?=,| with | of |$)|unspecified \w+$"
)
_EITHER = re.compile(r"(\w+) (?:and|or) (\w+)")
_VAGUE = re.compile(r"nspecified|without|uncomplicated|not specified")


def stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:_STEM] for word in words if word not in _NO_DETAIL)


@lru_cache(maxsize=20_000)
def meanings(bundle: Bundle, word: str) -> frozenset[str]:
    """The stems that a word of a note supports: its own, spelled out, and those that it implies."""
    words = [word, *bundle.vocabulary.normalise(word)]
    return stems([*words, *(implied for each in words for implied in _implied().get(each, ()))])


@cache
def _implied() -> dict[str, list[str]]:
    implied: dict[str, list[str]] = {}
    for row in table("implied"):
        for word in row["words"].split():
            implied.setdefault(word, []).extend(row["implies"].split())
    return implied


@lru_cache(maxsize=20_000)
def details_of(title: str) -> frozenset[str]:
    return stems(WORD.findall(_STATES_NOTHING.sub("", title.lower())))


def is_vague(title: str) -> bool:
    return bool(_VAGUE.search(title))


def fullest_code(bundle: Bundle, code: str, stated: Set[str], nearby: Set[str]) -> tuple[str, frozenset[str]] | None:
    """The one code of the category whose title adds the most to `code`, and nothing unsupported; and what it adds.

    `stated` are the stems of the diagnosis itself, and `nearby` those of other sentences about it. A complication
    must be stated with the diagnosis.
    """
    row, extension = bundle.ontology._require(code)
    own = details_of(bundle.ontology._titles[row])
    supported = stated | nearby
    best: list[tuple[int, frozenset[str]]] = []
    kept, most = own & supported, 0
    for other, details, either, complication in _category(bundle, code[:3]):
        added = details - own
        gained = added & supported
        if not gained or len(gained) < most or not kept <= details or not complication - own <= stated:
            continue
        if all(stem in _DEFAULTS or either.get(stem) in supported for stem in added - gained):
            best = [*best, (other, gained)] if len(gained) == most else [(other, gained)]
            most = len(gained)
    # Of equals, the one that assumes least. Where that leaves two, the note names both or neither.
    sizes = [len(details_of(bundle.ontology._titles[other]) - _DEFAULTS) for other, _ in best]
    best = [each for each, size in zip(best, sizes, strict=True) if size == min(sizes)]
    if not best or len({gained for _, gained in best}) > 1:
        return None
    side = next(
        (each for each in Side if each and _form(bundle, row, each) == row != _form(bundle, row, Side.UNSTATED)),
        Side.UNSTATED,
    )
    target = _form(bundle, best[0][0], side)
    return _spell(bundle, best[0][0] if target == MISSING else target, code if extension else ""), best[0][1]


def lacks_side(bundle: Bundle, code: str) -> bool:
    families, row = bundle.families, bundle.ontology._require(code)[0]
    return row in families.stand_ins and families.sided[families.of_row[row]]


def with_side(bundle: Bundle, code: str, side: str) -> list[str]:
    """Both sides' codes where there is no bilateral one (I.B.13)."""
    row, extension = bundle.ontology._require(code)
    form = _form(bundle, row, Side[side.upper()])
    rows = [_form(bundle, row, Side.RIGHT), _form(bundle, row, Side.LEFT)] if form == MISSING else [form]
    return [_spell(bundle, each, code if extension else "") for each in rows if each != MISSING]


def _form(bundle: Bundle, row: int, side: Side) -> int:
    return int(bundle.families.forms[bundle.families.of_row[row], side])


def _spell(bundle: Bundle, row: int, extended: str) -> str:
    """With the seventh character of `extended`, where the row has it."""
    codes = bundle.ontology._own_codes(row)
    return next((each for each in codes if each[-1] == extended[-1:]), codes[0])


@lru_cache(maxsize=2048)
def _category(bundle: Bundle, category: str) -> list[tuple[int, frozenset[str], dict[str, str], frozenset[str]]]:
    """Each family's row and details, the details that "and" or "or" make alternatives, and those after "with"."""
    ontology, families = bundle.ontology, bundle.families
    found = []
    for family in dict.fromkeys(families.of_row[ontology._leaf_rows(ontology._require(category)[0])].tolist()):
        row = int(families.rows[family])
        title = ontology._titles[row].lower()
        pairs = [(first[:_STEM], second[:_STEM]) for first, second in _EITHER.findall(title) if first != "acute"]
        either = dict(pairs) | {second: first for first, second in pairs}
        found.append((row, details_of(title), either, details_of(title.partition(" with ")[2])))
    return found
