"""A bounded cache of Links."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from .link import Link


class LinkCache:
    """By exact text. The least recently used go first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._links: OrderedDict[str, Link] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, texts: Iterable[str]) -> dict[str, Link]:
        with self._lock:
            found = {text: self._links[text] for text in texts if text in self._links}
            for text in found:
                self._links.move_to_end(text)
        return found

    def remember(self, links: Iterable[Link]) -> None:
        if self._size:
            with self._lock:
                # An over-long text costs nothing to refuse again, and could be of any size.
                self._links.update((link.text, link) for link in links if link.reason != "too_long")
                while len(self._links) > self._size:
                    self._links.popitem(last=False)
