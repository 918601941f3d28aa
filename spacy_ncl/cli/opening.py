"""The linker, feedback store and pipeline that a command's options describe."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..feedback.attached import Feedback
from ..feedback.pooling import PoolingRule
from ..linking.linker import Linker
from ..model.bundle import locate
from ..model.runtime import use_gpu
from ..pipeline.extension import DEFAULT_EXTENSION


def open_linker(model: str, *, gpu_id: int = -1, **settings: Any) -> Linker:
    """A saved pipeline's linker keeps the settings that it was saved with, apart from those given."""
    use_gpu(gpu_id)
    component: Any = spacy.blank("xx").add_pipe("ncl_linker", config=_linker_config(model, settings))
    return component._slot.linker


def open_feedback(store: Path | None) -> Feedback | None:
    return None if store is None else Feedback(store, PoolingRule())


def open_note_pipeline(model: str, *, gpu_id: int = -1, **settings: Any) -> Language:
    """`ncl_mentions`, and the same linker set to link all that it finds."""
    use_gpu(gpu_id)
    config = _linker_config(model, settings) | {"spans_key": None, "ent_labels": None, "extension": DEFAULT_EXTENSION}
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker", config=config)
    return nlp


def _linker_config(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    folder = locate(model)
    config: dict[str, Any] = {}
    if (folder.parent / "config.cfg").is_file():
        components = spacy.util.load_config(folder.parent / "config.cfg", interpolate=True)["components"]
        config = {name: value for name, value in components.get(folder.name, {}).items() if name != "factory"}
    config |= {name: value for name, value in settings.items() if value is not None}
    return config | {"pretrained": str(folder.absolute())}
