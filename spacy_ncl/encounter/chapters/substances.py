"""Use, abuse and dependence (I.C.5.b)."""

from collections import defaultdict

from ..claim import Claim
from ..tables import group

# The fourth character, from the pattern that prevails.
_PATTERNS = "219"


def apply(claim: Claim) -> None:
    by_substance = defaultdict(list)
    for problem in claim.find(group("substance"), listed=True):
        by_substance[problem.code[:3]].append(problem)
    for problems in by_substance.values():
        strongest = min(problems, key=lambda each: (_PATTERNS.index(each.code[4]), each.code.rstrip("0")[5:] == ""))
        for problem in problems:
            pattern = strongest.code[4]
            if problem.code.rstrip("0")[5:] == "" or problem.code[:3] == "F17":
                claim.merge(problem, strongest, "I.C.5.b.2")
            elif problem.code[4] != pattern:
                induced = claim.recode(problem, problem.code[:4] + pattern + problem.code[5:], "I.C.5.b.2")
                if strongest.code.rstrip("0")[5:] == "":
                    claim.merge(strongest, induced, "I.C.5.b.2")
