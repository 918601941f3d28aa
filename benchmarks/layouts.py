"""How well a note agrees with itself when it is laid out in other ways: `python -m benchmarks.layouts NOTES.jsonl`."""

import json
import random
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import spacy
from spacy.tokens import Doc


def respace(text: str, chance: random.Random) -> str:
    """Other spaces between words, other indentation, and Windows line ends."""
    spaced = re.sub(" +", lambda _: chance.choice([" ", " ", " ", "  ", "   ", "\t", "\u00a0"]), text)
    return "\r\n".join(" " * chance.randrange(5) + line + " " * chance.randrange(3) for line in spaced.split("\n"))


def wrap(text: str, width: int) -> str:
    lines = text.split("\n")
    return "\n".join(textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in lines)


LAYOUTS: dict[str, Callable[[str, random.Random], str]] = {
    "other spaces": respace,
    "wrapped at 70": lambda text, _: wrap(text, 70),
    "wrapped at 45": lambda text, _: wrap(text, 45),
    "in capitals": lambda text, _: text.upper(),
}


def findings(doc: Doc) -> Counter[tuple[str, str]]:
    return Counter((ent.kb_id_, ent._.ncl.assertion) for ent in doc.ents if ent._.ncl.code)


def main(path: str) -> None:
    texts = [json.loads(line)["text"] for line in Path(path).read_text("utf-8").splitlines()]
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker")
    plain, chance = list(map(findings, nlp.pipe(texts))), random.Random(0)
    print(f"{len(texts)} notes, {sum(each.total() for each in plain)} coded mentions")
    for name, lay_out in LAYOUTS.items():
        other = list(map(findings, nlp.pipe(lay_out(text, chance) for text in texts)))
        shared = sum((one & two).total() for one, two in zip(plain, other, strict=True))
        print(f"{name}: F1 {2 * shared / sum(each.total() for each in plain + other):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
