"""The files that the paths of a command stand for."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from .streams import is_standard


class NoteFiles(NamedTuple):
    """`left_out` counts the files in folders that are not .txt files."""

    paths: list[Path]
    left_out: int


def list_note_files(paths: Sequence[Path]) -> NoteFiles:
    """The paths, with each folder replaced by the .txt files in and below it, and none twice."""
    chosen: dict[str, Path] = {}
    seen: set[str] = set()
    for path in paths:
        is_piped = is_standard(path)
        if not is_piped and not path.exists():
            raise NclError(f"There is no file or folder {path}; check the path.")
        files = [path]
        if not is_piped and path.is_dir():
            inside = sorted(_visible_files(path))
            seen.update(map(os.path.realpath, inside))
            files = [each for each in inside if each.suffix.lower() == ".txt" or each.is_dir()]
            if not files:
                raise NclError(f"The folder {path} holds no .txt files; name any other files themselves.")
        for file in files:
            chosen.setdefault(os.path.realpath(file), file)
    return NoteFiles(list(chosen.values()), len(seen - chosen.keys()))


def _visible_files(folder: Path) -> Iterator[Path]:
    """With the folders that cannot be listed, so that reading them reports it."""
    refusals: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refusals.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # Word keeps a ~$ file beside one that is open.
        yield from (Path(parent, name) for name in names if not name.startswith((".", "~$")))
    yield from (Path(refusal.filename) for refusal in refusals)
