"""Small rules of English and of the code set's punctuation, shared by the readers."""

import re
import zlib
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

_PARENTHESES = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_BRACKETS = re.compile(r"\s*\[([^\]]*)\]")
_ADJECTIVE_END = re.compile(r"(?:al|ic|ous|ive|ary|ory|ed|ar|ent|ant|ile|oid|ine|ble|form|ing|ian|ean|'s|s'|like|ior)$")
_ADJECTIVES = frozenset(
    "acute subacute benign left right upper lower inner outer open mild moderate severe simple complex multiple "  # noqa: SIM905
    "male female deep early late old new high low large small long short complete incomplete diffuse false true "
    "major minor middle first second third fourth fifth postpartum antepartum cardiac adult juvenile major dry wet "
    "premature immune autoimmune fatty great lesser greater bony adverse poor excess soft hard".split()
)
_NOUNS = frozenset(
    "canal intestine spine urine bile ovary artery capillary ligament joint eyelid thyroid parathyroid sigmoid "  # noqa: SIM905
    "implant transplant infant agent accident treatment impairment development displacement derangement movement "
    "detachment enlargement replacement management adjustment involvement entrapment impingement maltreatment "
    "abandonment attachment engorgement ailment equipment placement assessment segment fragment poisoning bleeding "
    "swelling vomiting screening counseling scar ear tear ring string withdrawal removal refusal animal material "
    "chemical history injury colic tic migraine cocaine nicotine caffeine amphetamine medicine vaccine opioid "
    "sedative steroid keloid fibroid hemorrhoid carcinoid mastoid choroid thickening narrowing hardening softening "
    "drowning feeling finding hearing breathing feeding opening lining wasting sting bed pile patient parent event "
    "vehicle marble cable table car bar sugar collar pedestrian plant stimulant inhalant depressant solvent "
    "shortening lengthening scarring itching smoking testing monitoring fitting training spotting".split()
)
PREPOSITIONS = (
    "with|without|due to|in|of|for|from|by|to|on|at|into|during|following|after|complicating|complicated by|"
    "affected by|affecting|associated with|"
    "caused by|causing|involving|resulting (?:in|from)|secondary to|as|not|except|"
    "through|against|between|while|and|or|but|because of|specified as|other than|requiring|under|off|out of"
)
_LINK_START = re.compile(rf"(?:{PREPOSITIONS})(?![\w-])")
_MODIFIERS_A_TERM = 4


def tidy(text: str) -> str:
    return re.sub(r" (?=[,;])|,(?= ?,)", "", " ".join(text.split())).strip(" ,;:")


def is_adjective(phrase: str) -> bool:
    """A guess from the last word. It only decides word order, so a wrong guess costs little."""
    words = phrase.casefold().split()
    if not words or words[-1] in _NOUNS:
        return False
    return words[-1] in _ADJECTIVES or words[0] in ("type", "stage") or bool(_ADJECTIVE_END.search(words[-1]))


def starts_with_link(phrase: str) -> bool:
    return bool(_LINK_START.match(phrase))


def is_link(phrase: str) -> bool:
    return bool(_LINK_START.fullmatch(phrase))


def split_modifiers(text: str) -> tuple[str, list[str]]:
    """A text without its parenthesised parts, and those parts."""
    return tidy(_PARENTHESES.sub("", text)), [match[0][1:-1].strip() for match in _PARENTHESES.finditer(text)]


def variants(term: str) -> list[str]:
    """A term without its optional (modifiers) and [synonyms], then with each modifier, then with each synonym."""
    if "(" not in term and "[" not in term:
        return [tidy(term)]
    plain = _BRACKETS.sub("", term)
    forms = [split_modifiers(plain)[0]]
    for match in list(_PARENTHESES.finditer(plain))[:_MODIFIERS_A_TERM]:
        before, inside, after = plain[: match.start()], match[0][1:-1], plain[match.end() :]
        before, after = _PARENTHESES.sub("", before), _PARENTHESES.sub("", after)
        if not after.strip() and is_link(inside):
            continue
        if not after.strip() and before.endswith(" ") and is_adjective(inside) and not starts_with_link(inside):
            forms.append(f"{inside} {lower_first(before)}")
        else:
            forms.append((before.rstrip() if inside.startswith("-") else before) + inside + after)
    bare = split_modifiers(term)[0]
    forms += (_with_synonym(bare, match) for match in _BRACKETS.finditer(bare))
    # Some ICD-9 titles open a bracket and close a parenthesis.
    return list(dict.fromkeys(form for each in forms if (form := tidy(re.sub(r"[][()]", "", each)))))


def _with_synonym(term: str, match: re.Match[str]) -> str:
    """Put a [synonym] in place of the words that it stands for, or beside them if they cannot be told."""
    before, after = (_BRACKETS.sub("", part) for part in (term[: match.start()], term[match.end() :]))
    words, synonym = before.split(), match[1]
    if synonym.isupper():
        for start in range(len(words)):
            initials = "".join(part[:1] for word in words[start:] for part in word.split("-")).upper()
            if initials == synonym or "".join(word[0] for word in words[start:]).upper() == synonym:
                return " ".join([*words[:start], synonym]) + after
    elif len(words) == 1 or (words and not after and len(synonym.split()) > 1 and _names_whole(words, synonym)):
        return synonym + after
    return f"{before} {synonym}{after}"


def _names_whole(words: list[str], synonym: str) -> bool:
    has_link = any(is_link(word) for word in words)
    return not has_link and synonym.split()[-1] in (words[-1], "disease", "syndrome", "fever")


def lower_first(text: str) -> str:
    """Undo a heading's capital, but leave acronyms and eponyms alone."""
    first = text.split(" ")[0]
    return text if first[1:] != first[1:].lower() or "'" in first or len(first) == 1 else text[:1].lower() + text[1:]


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "is", "us")) else word


def draw(text: str) -> int:
    """A number that looks random but is the same in every run."""
    return zlib.crc32(text.encode())


def sample(items: Iterable[T], count: int, key: Callable[[T], str]) -> list[T]:
    return sorted(items, key=lambda item: draw(key(item)))[:count]
