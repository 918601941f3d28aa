"""What the studies read, and where they keep what they have finished."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from spacy_ncl.bundle import Bundle, locate
from spacy_ncl.errors import NclError
from spacy_ncl.storage import Arrays, arrays_from_bytes, arrays_to_bytes, replacing
from spacy_ncl.training import corpus

from .rows import Rows


@dataclass(frozen=True)
class Workspace:
    data: Path
    work: Path
    model_name: str
    passes: float
    pretrain_epochs: int
    seed: int

    @property
    def folder(self) -> Path:
        return self.work / "studies"

    @property
    def prepared_folder(self) -> Path:
        return self.folder / "icd9cm" / "prepared"

    @cached_property
    def prepared(self) -> Bundle:
        """ICD-9-CM with its indexes, and nothing trained."""
        return Bundle.read(self.prepared_folder / corpus.MODEL)

    @cached_property
    def examples(self) -> list[corpus.Example]:
        return [each for each in corpus.read_examples(self.prepared_folder) if each.family != corpus.NOT_A_DIAGNOSIS]

    @cached_property
    def unlabelled(self) -> list[list[str]]:
        return corpus.read_unlabelled(self.prepared_folder)

    @cached_property
    def model(self) -> Bundle:
        """The finished ICD-10-CM model."""
        return Bundle.read(locate(self.model_name))

    @cached_property
    def icd9(self) -> Rows:
        return Rows(self.data / "icd9cm")

    @cached_property
    def icd10(self) -> Rows:
        return Rows(self.data / "icd10cm")

    @cached_property
    def results_folder(self) -> Path:
        """Named by the inputs, so that results of other data or settings are never taken up."""
        digest = hashlib.sha256(repr((self.passes, self.pretrain_epochs, self.seed, self.model.checksums())).encode())
        for path in sorted(self.data.glob("icd*cm/*/*")) + sorted(self.prepared_folder.rglob("*")):
            digest.update(path.read_bytes() if path.is_file() else b"")
        return self.folder / "results" / digest.hexdigest()[:12]

    def check_data(self, *, icd9: bool, train: bool) -> None:
        needed = ["icd10cm/dev", "icd10cm/test", *["icd9cm/dev", "icd9cm/test"] * icd9, *["icd10cm/train"] * train]
        if missing := [name for name in needed if not (self.data / name).is_dir()]:
            raise NclError(
                f"{self.data} lacks {', '.join(missing)}; set the variable data to the labelled sets' folder."
            )

    def __reduce__(self) -> tuple[type, tuple]:
        """A worker gets the settings, and reads the rest for itself."""
        return Workspace, astuple(self)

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


# Each job gives named arrays. The names are unique over all jobs, and the report reads them.
Jobs = dict[str, Callable[[Workspace], Arrays]]
