"""HTML and RTF to the plain text that a reader would see."""

import re
from typing import Any

from ..errors import NclError

LONGEST_MARKUP = 8_000_000
_RTF_START = re.compile(r"(?=\{\\rtf1?[\\\s{])")
_BLOCK_TAGS = "html|body|p|div|pre|ul|ol|li|table|tr|h[1-6]"
# A clinical "<" or a bracketed word, as in "<5 mm" or "<NAME>", is not a tag.
_LINE_TAG = re.compile(rf"<(?:br|{_BLOCK_TAGS})(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>", re.I)
_INLINE_MARKUP = re.compile(r"</(?:b|i|u|em|strong|span|font)>|&nbsp;", re.I)
# Stand-ins for the space and the hyphen, and the soft hyphen, would split or hide a word.
_PLAIN_CHARACTERS = str.maketrans({"\xa0": " ", "\u2011": "-", "\xad": None})


def has_markup(text: str) -> bool:
    return bool(_RTF_START.search(text) or _LINE_TAG.search(text) or _INLINE_MARKUP.search(text))


def plain_text(text: str, place: str) -> str:
    """Text without markup comes back unchanged. `place` names the text in a message."""
    if not has_markup(text):
        return text
    if len(text) > LONGEST_MARKUP:
        raise NclError(f"{place} has over {LONGEST_MARKUP:,} characters of HTML or RTF; save it as plain text.")
    try:
        plain = _from_rtf(text) if _RTF_START.search(text) else _from_html(text)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, SyntaxError):
        raise NclError(f"{place} holds HTML or RTF that cannot be read; save it as plain text.") from None
    return "\n".join(line.rstrip() for line in plain.translate(_PLAIN_CHARACTERS).strip("\n").split("\n"))


def _from_rtf(text: str) -> str:
    """Record systems join a note and its addenda, and the library stops at the end of one document."""
    from striprtf.striprtf import rtf_to_text

    before, *documents = _RTF_START.split(text)
    parts = [before]
    for document in documents:
        # The library would write out each link's address, and can repeat the text between two links.
        parts.append(rtf_to_text(document.replace("HYPERLINK", ""), errors="replace"))
        if document.count("{") <= document.count("}"):
            parts.append(document.rpartition("}")[2])
    # RTF writes an emoji as two halves.
    return "\n".join(filter(str.strip, parts)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _from_html(text: str) -> str:
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_engine import Inscriptis
    from inscriptis.model.config import ParserConfig
    from lxml import etree

    # In plain text with a few tags, a line break is still one.
    if not (text.lstrip().startswith("<") and _LINE_TAG.search(text)):
        text = re.sub(r"(?:<br\s*/?>)?(?:\r\n?|\n)", "<br>", text, flags=re.I)
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    # The parser would drop what follows the end of a first document.
    root = etree.fromstring(re.sub(r"</(?:body|html)\s*>", "<br>", text, flags=re.I).encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise ValueError("the parser gave up before the end")
    if root is None:
        return ""
    etree.strip_elements(root, "del", "s", "strike", with_tail=False)
    for box in root.xpath("//input[@type='checkbox' or @type='radio']"):
        box.tail = ("[ ] " if box.get("checked") is None else "[x] ") + (box.tail or "")
    for table in list(root.iter("table")):
        _unstack_columns(table)
    return Inscriptis(root, ParserConfig(css=CSS_PROFILES["strict"])).get_text()


def _unstack_columns(table: Any) -> None:
    """Columns of paragraphs are read one after the other. Side by side, their lines would be mixed."""
    rows = table.xpath("tr | */tr")
    if any(len(row.xpath("*[.//br or count(.//p | .//div | .//li | .//tr) > 1]")) > 1 for row in rows):
        for element in (table, *rows, *(cell for row in rows for cell in row.xpath("td | th"))):
            element.tag = "div"
