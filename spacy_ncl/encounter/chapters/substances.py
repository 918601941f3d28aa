"""Use, abuse and dependence: one pattern for each substance (I.C.5.b.2)."""

from collections import defaultdict

from ..claim import Claim, Problem
from ..tables import group

# The fourth character, from the pattern that prevails.
_PATTERNS = "219"
_RULE = "I.C.5.b.2"


def apply(claim: Claim) -> None:
    by_substance = defaultdict(list)
    for problem in claim.find(group("substance"), listed=True):
        by_substance[problem.code[:3]].append(problem)
    for problems in by_substance.values():
        pattern = min((each.code[4] for each in problems), key=_PATTERNS.index)
        recoded = [claim.recode(each, each.code[:4] + pattern + each.code[5:], _RULE) for each in problems]
        fullest = min(recoded, key=lambda each: (_is_plain(each), each.code[4] != pattern))
        for problem in filter(_is_plain, recoded):
            claim.merge(problem, fullest, _RULE)


def _is_plain(problem: Problem) -> bool:
    return not problem.code[5:].strip("0")
