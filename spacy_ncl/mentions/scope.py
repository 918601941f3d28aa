"""How far a trigger reaches along its sentence."""

import re

from ..text.triggers import FAMILY, HISTORICAL, HISTORY, HYPOTHETICAL, NEGATED, UNCERTAIN

_TURN = (
    r";|\b(?:but|however|although|though|yet|except|apart from|aside from|other than|besides|whereas|nevertheless"
    r"|present(?:s|ed|ing)|comes? in|came in|here (?:for|with|today)|admitted|referred|now (?:with|has|having))\b"
)
_NEW_CLAUSE = (
    r"(?:,|\band|\bso| -) (?:(?:also|still|now|then|currently) )?(?:he|she|they|i(?!\.)|it|the patient|patient|pt|there"
    r"|ha[sd]|is|was|does|did|feels?|felt|develop\w+|report\w*|endors\w+|admits?|complain\w*|c/o|notes?|states?"
    r"|continues?|remains?|takes?|drinks|smokes|lives|shows?|reveals?)\b"
)
_CAUSE = r"\b(?:because|due to|secondary to|2/2|since|despite|given|which|who|whose)\b"
_ENDS = {
    NEGATED: re.compile(
        rf"{_TURN}|{_NEW_CLAUSE}|{_CAUSE}|\b(?:positive for|endorses|admits to|just|only|for (?:his|her|the|this))\b"
        r"|(?:^|[ ,])\+|\w ?:|, (?:possibly|probably|likely|perhaps)\b",
        re.I,
    ),
    FAMILY: re.compile(
        r"\b(?:(?:the )?patient|pt|presents|presenting|presented|comes in|personal|himself|herself)\b(?!'s)"
        r"|(?:,|;|\band|\bbut) (?:he|she) ",
        re.I,
    ),
    # "If her asthma worsens" takes the asthma as a fact.
    HYPOTHETICAL: re.compile(rf"{_TURN}|\b(?:because|due to|given|since|in view of)\b|\b(?:his|her|your) $", re.I),
    UNCERTAIN: re.compile(rf"{_TURN}|{_NEW_CLAUSE}", re.I),
    HISTORICAL: re.compile(
        rf"{_TURN}|{_NEW_CLAUSE}|\b(?:who|now|today|current(?:ly)?|new|seen|complain\w*|c/o|p/w|returns?|found)\b", re.I
    ),
}
# These run down a list. Other triggers are about the next mention, and any that is offered as its alternative.
_LISTS = re.compile(
    rf"^(?:no|nil|neither|nor|never|without|w/o)\b|not\b|^\w{{2,4}}n['’]?t$|den[iy]"
    r"|(?:neg\w*|-ve|unremarkable) for|free|absence"
    rf"|{HISTORY}|differential|ddx|r/o|rule[ds]?[- ]out|evaluat",
    re.I,
)
_NEAR = re.compile(r"^(?:not|never|without|w/o|wo)$|^\w{2,4}n['’]?t$", re.I)
_ALTERNATIVE = re.compile(r"[ ,]*(?:/|or|and/or|and|vs\.?|versus)(?: an?)? *", re.I)
_AFFIRMS = re.compile(r", (?:mild|slight|some|occasional|moderate|ongoing|persistent|worsening|a (?:bit|little))", re.I)
_WITH = re.compile(r"(?<!associated )(?<!diagnosed )(?<!problems )(?<!issues )(?<!trouble )\bwith\b", re.I)
_LONGEST_GAP = 400


def reaches(assertion: str, trigger: str, gap: str, mention: str, *, is_first: bool, has_choice_ahead: bool) -> bool:
    """`gap` runs to the mention from the trigger, or from the last mention that it reached.

    `has_choice_ahead` says that an "or" is still to come, which shows that a list goes on.
    """
    if is_first:
        gap = gap.lstrip(" :")
    if len(gap) > _LONGEST_GAP or _ENDS[assertion].search(gap):
        return False
    words = len(gap.split())
    if assertion in (FAMILY, HYPOTHETICAL):
        return words <= 20
    if not _LISTS.search(trigger):
        return words <= 4 and "," not in gap if is_first else bool(_ALTERNATIVE.fullmatch(gap))
    if assertion != NEGATED:
        return words <= 10
    if "den" in trigger.lower():
        return words <= 25
    if not has_choice_ahead and (_WITH.search(gap) or _AFFIRMS.search(gap + mention)):
        return False
    if is_first and _NEAR.search(trigger):
        return words <= 6 and (has_choice_ahead or not re.search(r",|\b(?:and|for)\b", gap))
    return words <= (20 if has_choice_ahead else 8)
