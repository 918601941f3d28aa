"""Words that look alike, or are used alike, and mean the opposite."""

from .cues import NEGATED

_PREFIX_PAIRS = [
    ("hyper", "hypo"),
    ("tachy", "brady"),
    ("micro", "macro"),
    ("intra", "extra"),
    ("intra", "inter"),
    ("supra", "infra"),
    ("endo", "exo"),
    ("eso", "exo"),
    ("post", "pre"),
    ("abduc", "adduc"),
    ("without", "with"),
    ("non", ""),
    ("un", ""),
    (NEGATED, ""),
]
_WORD_PAIRS = [
    ("acute", "chronic"),
    ("upper", "lower"),
    ("benign", "malignant"),
    ("primary", "secondary"),
    ("anterior", "posterior"),
    ("medial", "lateral"),
    ("proximal", "distal"),
    ("internal", "external"),
    ("open", "closed"),
    ("high", "low"),
    ("male", "female"),
    ("systolic", "diastolic"),
    ("congenital", "acquired"),
    ("increased", "decreased"),
    ("positive", "negative"),
    ("right", "left"),
    ("1", "2"),
]
_CONTRARY_WORDS = dict(_WORD_PAIRS) | {second: first for first, second in _WORD_PAIRS}
_POLAR_PREFIXES = tuple(dict.fromkeys(prefix for pair in _PREFIX_PAIRS for prefix in pair if prefix))


def opposites(word: str) -> list[str]:
    """Spellings that would be the opposite of a word, whether or not they exist."""
    found = [_CONTRARY_WORDS[word]] if word in _CONTRARY_WORDS else []
    for pair in _PREFIX_PAIRS:
        found += [other + word[len(own) :] for own, other in (pair, pair[::-1]) if word.startswith(own)]
    return found


def polarity(word: str) -> str:
    """The prefix that a rewrite must keep, or "" if the word has none."""
    return next((prefix for prefix in _POLAR_PREFIXES if word.startswith(prefix)), "")


def may_replace(word: str, replacement: str) -> bool:
    """False where the replacement could turn the meaning round."""
    own, other = polarity(word), polarity(replacement)
    if own:
        return own == other
    shorter, longer = sorted((word, replacement), key=len)
    if replacement in opposites(word) or longer in (f"a{shorter}", f"an{shorter}", f"in{shorter}"):
        return False
    # A damaged prefix may be mended, as in "hyprtension", but none may be added.
    return not other or word[:1] == other[:1]
