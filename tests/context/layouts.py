"""The same note, laid out in other ways."""

import re
import textwrap


def respace(text, random):
    """Other spaces between words, other indentation, and Windows line ends."""
    spaced = re.sub(" +", lambda _: random.choice([" ", " ", " ", "  ", "   ", "\t", "\u00a0"]), text)
    return "\r\n".join(" " * random.randrange(5) + line + " " * random.randrange(3) for line in spaced.split("\n"))


def wrap(text, width):
    lines = text.split("\n")
    return "\n".join(textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in lines)


def findings(doc):
    """Each coded mention, placed by how many characters other than spaces stand before it."""
    text = doc.text
    return {
        (len("".join(text[: ent.start_char].split())), ent.kb_id_, ent._.ncl.assertion)
        for ent in doc.ents
        if ent._.ncl.code
    }
