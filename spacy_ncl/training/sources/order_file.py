"""The CDC's fixed-width order file, whose short titles are full of real abbreviations."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...ontology.codes import dotted
from ...ontology.tree import Ontology
from .alias import Alias
from .archive import Member
from .wording import sample


class OrderLine(NamedTuple):
    code: str
    short_title: str
    long_title: str


def read_order_file(member: Member) -> Iterator[OrderLine]:
    for number, line in enumerate(member.lines(), 1):
        if len(line) <= 77 or line[14] not in "01" or not line[:5].isdigit():
            raise member.damaged(f"line {number} is incomplete")
        yield OrderLine(dotted(line[6:13].strip()), line[16:76].strip(), line[77:].strip())


def short_title_aliases(member: Member, ontology: Ontology) -> Iterator[Alias]:
    """Short titles that differ from the long ones. One seventh character is enough for each stem."""
    by_stem = defaultdict(list)
    for line in read_order_file(member):
        if line.short_title != line.long_title and line.code in ontology:
            row, extension = ontology._require(line.code)
            by_stem[row, extension is None].append(line)
    for lines in by_stem.values():
        yield from (Alias(line.short_title, line.code, "short_title") for line in sample(lines, 1, lambda x: x.code))
