"""Runs a table of cases: `kind, text, span, expected`, where `expected` is an assertion, a code, or NIL."""

import csv
from pathlib import Path

import spacy

from spacy_ncl.link import ASSERTIONS


def read_cases(path):
    with Path(path).open(encoding="utf-8") as lines:
        rows = csv.reader((line for line in lines if not line.startswith("#")), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(kind, _unescape(text), _unescape(span), expected) for kind, text, span, expected in list(rows)[1:]]


def _unescape(text):
    return text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t")


class Judge:
    def __init__(self):
        self.nlp = spacy.blank("en")
        self.nlp.add_pipe("ncl_mentions")
        self.linker = self.nlp.add_pipe("ncl_linker")
        self.group_linker = self.nlp.create_pipe("ncl_linker", config={"spans_key": "given"})

    def links(self, kind, text, span):
        """The links of the mentions that overlap the span."""
        if kind.startswith("link:"):
            return list(self.linker.link([text]))
        doc, start = self.nlp.make_doc(text), text.index(span)
        given = doc.char_span(start, start + len(span), "DX", alignment_mode="expand")
        if kind.startswith("span-group:"):
            doc.spans["given"] = [given]
            return [self.group_linker(doc).spans["given"][0]._.ncl]
        if kind.startswith("given-entity:"):
            doc.ents = [given]
        return [ent._.ncl for ent in self.nlp(doc).ents if ent.start_char < start + len(span) and ent.end_char > start]

    def is_right(self, kind, text, span, expected):
        links = self.links(kind, text, span)
        if expected == "NIL":
            return not any(link.code and link.assertion == "present" for link in links)
        if not links:
            return kind == "checkbox" and expected == "negated"
        return (links[0].assertion if expected in ASSERTIONS else links[0].code) == expected
