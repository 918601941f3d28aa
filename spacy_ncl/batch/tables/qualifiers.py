"""Model-labelled words that qualify a diagnosis and never make one by themselves."""

import re

_QUALIFIERS = frozenset(
    """
    a b c i iv v x the and or of with without no not other others specified unspecified otherwise elsewhere classified
    nos nec type stage grade class degree level site sites side sided part region unknown unclear etiology cause
    left right bilateral bilaterally unilateral both upper lower middle anterior posterior inferior superior lateral
    medial proximal distal central peripheral multiple single generalized localized focal diffuse
    acute subacute chronic recurrent persistent intermittent paroxysmal permanent transient episodic episode current
    new old early late onset mild moderate severe major minor advanced end primary secondary essential benign
    idiopathic congenital acquired hereditary familial traumatic nontraumatic spontaneous postoperative
    controlled uncontrolled poorly well stable unstable improved improving worse worsening resolved resolving
    active inactive refractory intractable symptomatic asymptomatic complicated uncomplicated compensated decompensated
    exacerbation exacerbated flare remission partial complete full open closed displaced nondisplaced
    initial subsequent sequela sequelae encounter routine delayed healing first second third fourth trimester
    positive negative likely unlikely probable possible suspected confirmed ruled rule out history family personal
    systolic diastolic combined mixed simple complex disease disorder syndrome condition
    malignant ischemic allergic viral bacterial fungal infectious dry wet intermediate signs symptoms
    """.split()  # noqa: SIM905
)
_CONTINUATION = re.compile(
    r"(?:with|without|due|secondary to|in|of|on|at|to|from|for|by|including|associated|caused|complicat(?:ed|ing))\b"
    r"|(?:\w+ ){1,2}(?:induced|related|associated|acquired|dependent|type)$"
)


def is_qualifier(words: list[str]) -> bool:
    """Such as "type 2", "left" or "stage 3b"."""
    return all(word in _QUALIFIERS or (word[0].isdigit() and len(word) <= 2) for word in words)


def is_continuation(words: list[str]) -> bool:
    """Such as "with sepsis" or "drug induced", which go on from the words before them."""
    return bool(_CONTINUATION.match(" ".join(words)))
