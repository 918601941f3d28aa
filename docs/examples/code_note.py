"""Prints a note and the codes that a coder would report for it: python docs/examples/code_note.py NOTE.txt"""

import sys
import textwrap
from pathlib import Path

import spacy

WIDTH = 100


def show(lead, text):
    print(textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead)))


def quote(text, evidence):
    return ", ".join(dict.fromkeys(f'"{text[start:end]}"' for start, end in evidence))


def main(path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker")
    nlp.add_pipe("ncl_encounter")
    text = Path(path).read_text("utf8")
    encounter = nlp(text)._.ncl_encounter

    print("THE NOTE")
    for line in filter(None, text.splitlines()):
        show("  ", line)
    print(f"\nCODES TO REPORT ({encounter.setting}, release {encounter.release})")
    for each in encounter.codes:
        show(f"  {each.code:9}", each.description)
        review = ", review" if each.needs_review else ""
        show(" " * 11, f"{each.role}, {each.confidence:.0%}{review}: {quote(text, each.evidence)}")
    print("\nLEFT OUT")
    for reason in dict.fromkeys(each.reason for each in encounter.left_out):
        places = [(each.start, each.end) for each in encounter.left_out if each.reason == reason]
        show("  - ", f"{quote(text, places)}: {reason}")
    print("\nQUERIES FOR THE CLINICIAN")
    for each in encounter.queries:
        show("  - ", f"{each.question} ({', '.join(each.codes)})")


if __name__ == "__main__":
    main(sys.argv[1])
