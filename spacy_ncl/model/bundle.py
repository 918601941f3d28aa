"""The model folder: `meta.json` and one safetensors file for each part."""

import hashlib
import json
import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import srsly

from ..arrays import Arrays, Buffer, arrays_from_bytes, arrays_to_bytes, unpack_json
from ..errors import NclError
from ..ontology.coder import Coder
from ..ontology.families import Families
from ..ontology.rules import Rules
from ..ontology.translation import Translation
from ..ontology.tree import Ontology
from ..text.rewrite import Rewriter
from ..text.vocabulary import Vocabulary

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parents[1] / "models"
META = "meta.json"
CARD = "MODEL_CARD.md"
_SUFFIX = ".safetensors"
_RESTORE = "copy or install the model again"
_Stage = TypeVar("_Stage")
_in_use: "WeakValueDictionary[tuple[Path, bytes], Bundle]" = WeakValueDictionary()


def locate(name: str) -> Path:
    """The folder of a bundled model, a model folder, or a saved pipeline with one linker in it."""
    bundled = sorted(meta.parent.name for meta in BUNDLED.glob(f"*/{META}"))
    if name in bundled:
        return BUNDLED / name
    folder = Path(name).expanduser()
    if (folder / "config.cfg").is_file():
        linkers = sorted(folder.glob(f"*/ontology{_SUFFIX}"))
        if len(linkers) != 1:
            raise NclError(f"The pipeline {folder} holds {len(linkers)} linkers; name the folder of one linker.")
        return linkers[0].parent
    if not name or not (folder / META).is_file():
        choices = ", ".join(bundled) or "none is installed"
        raise NclError(f"There is no model '{name}'; set pretrained to a bundled one ({choices}) or a model folder.")
    return folder


def check_model_destination(folder: Path) -> None:
    """`Bundle.write` would fail on these. A command asks first, so that no training is lost."""
    folder = folder.resolve()
    if folder.is_dir() and not all(map(_belongs_to_model, folder.iterdir())):
        raise NclError(f"{folder} holds other files than a model; write the model to a folder of its own.")
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not nearest.is_dir():
        raise NclError(f"{nearest} is a file; write the model to a folder of its own.")
    if not os.access(folder.parent if nearest == folder else nearest, os.W_OK):
        raise NclError(f"{folder} cannot be written; check the permissions of the folder above it.")


class Bundle:
    """A model's parts and what is built from them. It never changes; `replace` makes a new one."""

    def __init__(self, meta: Mapping[str, Any], blobs: Mapping[str, Buffer]) -> None:
        self.meta = dict(meta)
        self._blobs = dict(blobs)
        self._stages: dict[Callable[..., Any], Any] = {}
        self._views: dict[str, ReleaseView] = {}
        self._lock = threading.RLock()

    def __contains__(self, part: str) -> bool:
        return part in self._blobs

    def __getitem__(self, part: str) -> Arrays:
        if part not in self._blobs:
            raise NclError(f"This model has no '{part}' part; train that part, or drop the setting that asks for it.")
        return arrays_from_bytes(self._blobs[part])

    def get(self, part: str) -> Arrays | None:
        return self[part] if part in self._blobs else None

    def stage(self, build: Callable[["Bundle"], _Stage]) -> _Stage:
        """`build(self)`, made once and shared by all who ask."""
        if build not in self._stages:
            with self._lock:
                if build not in self._stages:
                    self._stages[build] = build(self)
        return self._stages[build]

    @property
    def ontology(self) -> Ontology:
        return self.stage(_ontology)

    @property
    def families(self) -> Families:
        return self.stage(_families)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.stage(_vocabulary)

    @property
    def rules(self) -> Rules:
        return self.stage(_rules)

    @property
    def coder(self) -> Coder:
        return self.stage(_coder)

    @property
    def source(self) -> "Bundle":
        """The model in the release that it was trained on, which candidates are found and ranked in."""
        return self

    def in_release(self, release: str | None) -> "Bundle":
        """The same model with the ontology, families and rules of a release. None leaves them as they are."""
        source = self.source
        if release is None:
            return self
        if release == source.ontology.release:
            return source
        with source._lock:
            if release not in source._views:
                source._views[release] = ReleaseView(source, release)
            return source._views[release]

    def replace(self, parts: Mapping[str, Arrays] | None = None, **meta: Any) -> "Bundle":
        blobs = {name: arrays_to_bytes(arrays) for name, arrays in (parts or {}).items()}
        return Bundle(self.meta | meta, self._blobs | blobs)

    def without(self, *parts: str) -> "Bundle":
        return Bundle(self.meta, {name: blob for name, blob in self._blobs.items() if name not in parts})

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        """Maps the files into memory, so that processes share them. Components that name one folder share it whole."""
        try:
            meta = json.loads(text := (folder / META).read_bytes())
        except (OSError, ValueError):
            raise NclError(f"{folder / META} is missing or damaged; {_RESTORE}.") from None
        bundle = cls._verified(meta, lambda name: _map(folder / name), str(folder))
        return _in_use.setdefault((folder.resolve(), text), bundle)

    def write(self, folder: Path, card: str | None = None) -> None:
        """Replaces `folder` only once the new model is whole."""
        folder = folder.resolve()
        check_model_destination(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}.", dir=folder.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            new.mkdir()
            for name, blob in self._blobs.items():
                (new / (name + _SUFFIX)).write_bytes(blob)
            (new / META).write_text(json.dumps(self._stored_meta(), indent=2) + "\n", encoding="utf8")
            if card is not None:
                (new / CARD).write_text(card, encoding="utf8")
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
            shutil.rmtree(scratch, ignore_errors=True)

    def to_bytes(self) -> bytes:
        files = {name + _SUFFIX: blob[:] for name, blob in sorted(self._blobs.items())}
        return srsly.msgpack_dumps({"meta": json.dumps(self._stored_meta()), "files": files})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        try:
            message = srsly.msgpack_loads(data)
            meta, files = json.loads(message["meta"]), dict(message["files"])
        except (ValueError, KeyError, TypeError):
            raise NclError("The linker's bytes are cut short or damaged; serialise the pipeline again.") from None
        return cls._verified(meta, lambda name: files.get(name, b""), "the serialised linker")

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle.from_bytes, (self.to_bytes(),)

    def checksums(self) -> dict[str, str]:
        return {name + _SUFFIX: hashlib.sha256(blob).hexdigest() for name, blob in sorted(self._blobs.items())}

    def _stored_meta(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self.meta, "checksums": self.checksums()}

    @classmethod
    def _verified(cls, meta: Any, load: Callable[[str], Buffer], where: str) -> "Bundle":
        version = meta.pop("format_version", None) if isinstance(meta, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise NclError(
                f"The model in {where} has format {version}, newer than format {FORMAT_VERSION}; upgrade spacy-ncl."
            )
        if version != FORMAT_VERSION or not isinstance(meta.get("checksums"), dict) or "system" not in meta:
            raise NclError(f"{META} in {where} does not describe a spacy-ncl model; {_RESTORE}.")
        blobs = {}
        for name, checksum in meta.pop("checksums").items():
            blob = load(Path(name).name)
            if hashlib.sha256(blob).hexdigest() != checksum:
                raise NclError(f"{name} in {where} is missing, cut short or damaged; {_RESTORE}.")
            blobs[Path(name).name.removesuffix(_SUFFIX)] = blob
        return cls(meta, blobs)


class ReleaseView(Bundle):
    """A model that answers in the other bundled release. Its parts, and all that is written of it, are the source's."""

    def __init__(self, source: Bundle, release: str) -> None:
        super().__init__(source.meta, source._blobs)
        self._source = source
        self.translation = new = Translation(source.ontology, source.families, _rule_tables(source), release)
        self._stages.update(
            {_ontology: new.ontology, _families: new.families, _rules: new.rules, _vocabulary: source.vocabulary}
        )

    @property
    def source(self) -> Bundle:
        return self._source


def default_rewriter(bundle: Bundle, *, aliases: bool = True, min_similarity: float = 0.93) -> Rewriter:
    neighbours = bundle.get("neighbours")
    return Rewriter(bundle.vocabulary, neighbours, aliases=aliases, min_similarity=min_similarity)


def _map(path: Path) -> Buffer:
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError):  # An empty file cannot be mapped; the checksum reports both.
        return b""
    except OSError as error:
        raise NclError(f"{path} cannot be read ({error.strerror}); check its permissions.") from None


def _belongs_to_model(path: Path) -> bool:
    return path.name in (META, CARD, ".DS_Store") or path.suffix == _SUFFIX


def _ontology(bundle: Bundle) -> Ontology:
    return Ontology(bundle["ontology"])


def _families(bundle: Bundle) -> Families:
    return Families(bundle["families"], bundle.ontology)


def _vocabulary(bundle: Bundle) -> Vocabulary:
    return Vocabulary(bundle["vocabulary"])


def _rules(bundle: Bundle) -> Rules:
    return Rules(_rule_tables(bundle), bundle.ontology)


def _rule_tables(bundle: Bundle) -> dict[str, Any]:
    return unpack_json(bundle["rules"]["tables"])


def _coder(bundle: Bundle) -> Coder:
    return Coder(bundle.ontology, bundle.families, bundle.rules)
