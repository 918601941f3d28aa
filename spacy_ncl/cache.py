"""A bounded cache of Links."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from .link import Link
from .mention import Mention


class LinkCache:
    """By exact mention. The least recently used go first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._links: OrderedDict[str | Mention, Link] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, mentions: Iterable[str | Mention]) -> dict[str | Mention, Link]:
        with self._lock:
            found = {each: self._links[each] for each in mentions if each in self._links}
            for each in found:
                self._links.move_to_end(each)
        return found

    def remember(self, links: Iterable[tuple[str | Mention, Link]]) -> None:
        if self._size:
            with self._lock:
                # An over-long text costs nothing to refuse again, and could be of any size.
                self._links.update((each, link) for each, link in links if link.reason != "too_long")
                while len(self._links) > self._size:
                    self._links.popitem(last=False)
