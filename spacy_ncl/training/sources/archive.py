"""A source file, whether loose or inside a zip or wheel."""

import zipfile
import zlib
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ...errors import NclError

_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)


class Member(NamedTuple):
    """The file `name` in the archive `path`, or `path` itself if there is no name."""

    path: Path
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name} in {self.path}" if self.name else str(self.path)

    @property
    def file_name(self) -> str:
        return Path(self.name or self.path).name

    def read(self, size: int = -1) -> bytes:
        try:
            if not self.name:
                with self.path.open("rb") as stream:
                    return stream.read(size)
            with zipfile.ZipFile(self.path) as archive, archive.open(self.name) as entry:
                return entry.read(size)
        except _DAMAGE:
            raise self.damaged() from None

    def lines(self) -> list[str]:
        """The non-blank lines. The government's text files are ASCII or Latin-1."""
        return [
            line.decode("latin-1") for line in self.read().removeprefix(b"\xef\xbb\xbf").splitlines() if line.strip()
        ]

    def xml(self) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.read())
        except ElementTree.ParseError as error:
            raise self.damaged(f"line {error.position[0]} is not valid XML") from None

    def damaged(self, detail: str = "") -> NclError:
        why = f" ({detail})" if detail else ""
        return NclError(f"{self} is damaged or cut short{why}; replace it with a fresh copy.")


def members(path: Path) -> list[Member]:
    """The files of a zip or wheel, in any subfolder, or else the file itself."""
    if path.suffix.lower() not in (".zip", ".whl"):
        return [Member(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(archive.namelist())
    except _DAMAGE:
        raise Member(path).damaged() from None
    return [Member(path, name) for name in names if not name.endswith("/") and not name.startswith("__MACOSX/")]


def find_member(path: Path, pattern: str) -> Member:
    for member in members(path):
        if fnmatch(member.file_name, pattern):
            return member
    raise Member(path).damaged(f"it holds no {pattern}")
