"""What the studies of each code system read, and where they keep what they have finished."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock

from spacy_ncl.arrays import Arrays, arrays_from_bytes, arrays_to_bytes, replacing
from spacy_ncl.errors import NclError
from spacy_ncl.model.bundle import Bundle, locate
from spacy_ncl.training.parts import corpus

from .rows import Rows

# Each job takes a workspace and gives named arrays. The names are unique over all jobs, and the report reads them.
Jobs = dict[str, Callable[[Any], Arrays]]


@dataclass(frozen=True)
class Workspace:
    system: ClassVar[str]
    data: Path
    work: Path
    seed: int

    def __reduce__(self) -> tuple[type, tuple]:
        """A worker gets the settings, and reads the rest for itself."""
        return type(self), astuple(self)

    @property
    def sets(self) -> Path:
        return self.data / self.system

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.sets)

    def check_data(self) -> None:
        for split in ("train", "dev", "test"):
            if not (self.sets / split).is_dir():
                raise NclError(f"There is no folder {self.sets / split}; set the variable data to where the sets are.")

    @cached_property
    def results_folder(self) -> Path:
        """Named by the inputs, so that results of other data or settings are never taken up."""
        digest = hashlib.sha256(str(self.seed).encode() + self._fingerprint() + _digest(self.sets))
        return self.work / "studies/results" / f"{self.system}-{digest.hexdigest()[:12]}"

    def path_of(self, name: str) -> Path:
        return self.results_folder / (re.sub(r"[^\w.]+", "_", name) + ".safetensors")

    def once(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Computes only what no earlier run, and no other worker, has."""
        path = self.path_of(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                arrays = compute()
                with replacing(path) as scratch:
                    scratch.write_bytes(arrays_to_bytes(arrays))
        return arrays_from_bytes(path.read_bytes())

    def _fingerprint(self) -> bytes:
        raise NotImplementedError


@dataclass(frozen=True)
class Icd9(Workspace):
    """For the studies that train networks."""

    system = "icd9cm"
    passes: float
    pretrain_epochs: int

    @property
    def prepared_folder(self) -> Path:
        return self.work / "studies/icd9cm/prepared"

    @cached_property
    def prepared(self) -> Bundle:
        """The indexes, with nothing trained."""
        return Bundle.read(self.prepared_folder / corpus.MODEL)

    @cached_property
    def examples(self) -> list[corpus.TrainingExample]:
        return [each for each in corpus.read_examples(self.prepared_folder) if each.family != corpus.NOT_A_DIAGNOSIS]

    def _fingerprint(self) -> bytes:
        return repr((self.passes, self.pretrain_epochs)).encode() + _digest(self.prepared_folder)


@dataclass(frozen=True)
class Icd10(Workspace):
    """For the studies of a finished model."""

    system = "icd10cm"
    model_name: str

    @cached_property
    def model(self) -> Bundle:
        return Bundle.read(locate(self.model_name))

    def _fingerprint(self) -> bytes:
        return repr(self.model.checksums()).encode()


def _digest(folder: Path) -> bytes:
    return b"".join(hashlib.sha256(path.read_bytes()).digest() for path in sorted(folder.rglob("*")) if path.is_file())
