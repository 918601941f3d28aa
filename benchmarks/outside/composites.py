"""Splits a mention of several diseases: "breast and ovarian cancer"."""

import re

_JOIN = re.compile(r",? (?:and ?/ ?or|and|or) |, | ?/ ?")
_ARTICLE = re.compile(r"^(?:both )?(?:the )?")


def split_composite(mention: str) -> list[str]:
    """The parts share the words up to an "of" in the first, or else what follows the first word of the last."""
    parts = _JOIN.split(mention)
    if len(parts) == 1:
        return parts
    head, of, first = parts[0].rpartition(" of ")
    if of:
        return [f"{head} of {_ARTICLE.sub('', part)}" for part in (first, *parts[1:])]
    last = _ARTICLE.sub("", parts[-1])
    _, _, tail = last.partition(" ")
    if not tail:
        head, _, _ = parts[0].rpartition(" ")
        return [parts[0], *(f"{head} {part}".strip() for part in parts[1:])]
    return [*(f"{part} {tail}" for part in parts[:-1]), last]
