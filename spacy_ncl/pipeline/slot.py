"""The model that a component holds: loaded on first use, and brought up to date after training."""

import threading
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from thinc.api import Model, get_torch_default_device

from ..comaid.objective import Objective
from ..comaid.settings import NetworkSettings, stored_settings
from ..comaid.wrapper import network_of
from ..errors import NclError
from ..io.extras import require_extra
from ..linking.linker import Linker, Settings
from ..model.bundle import BUNDLED, Bundle, locate
from ..model.runtime import STEPS_BETWEEN_RELEASES, release_freed_memory

_STALE = (
    "COM-AID has been updated, so this model's ranker and calibration are stale and its confidences are unreliable. "
    "Refit them with `python -m spacy_ncl.training refit MODEL DEV_FILE`."
)


class ModelSlot:
    def __init__(self, pretrained: str | None, model: Model, settings: Settings) -> None:
        self.pretrained, self._model, self._settings = pretrained, model, settings
        self._bundle: Bundle | None = None
        self._is_bundled = False
        self._has_unsaved_weights = False
        self._steps = 0
        self._lock = threading.RLock()
        self._linker: Linker | None = None
        self._objective: Objective | None = None

    @property
    def is_empty(self) -> bool:
        return self._bundle is None and self.pretrained is None

    @property
    def bundle(self) -> Bundle:
        with self._lock:
            if self._bundle is None:
                if self.pretrained is None:
                    raise NclError(
                        "This linker has no model yet; set pretrained, or call nlp.initialize() with "
                        "ontology set in [initialize.components.ncl_linker]."
                    )
                folder = locate(self.pretrained)
                self.fill(Bundle.read(folder))
                self._is_bundled = folder.parent == BUNDLED
            assert self._bundle is not None
            if self._has_unsaved_weights:
                from ..comaid import weights  # Here and below, as it needs torch.

                network = network_of(self._model)
                changes = {"stale": True, "fine_tuned": True} if "ranker" in self._bundle else {}
                parts = {"comaid": weights.export(network)}
                self._bundle = self._bundle.replace(parts, metrics=None, **changes)
                self._has_unsaved_weights, self._is_bundled, self._linker = False, False, None
            return self._bundle

    @property
    def linker(self) -> Linker:
        with self._lock:
            bundle = self.bundle
            if self._linker is None:
                self._linker = Linker(bundle, self._settings)
                if bundle.meta.get("stale"):
                    warnings.warn(_STALE, stacklevel=2)
            return self._linker

    def in_release(self, release: str | None = None) -> Bundle:
        """The model as it answers in a release. None is that of the settings."""
        return self.bundle.in_release(release or self._settings.release)

    def fill(self, bundle: Bundle) -> None:
        if "comaid" not in bundle:
            raise NclError(
                "This model's COM-AID is untrained; give its folder as ontology in [initialize] to train it."
            )
        stored_settings(bundle["comaid"]).check(self._model.attrs["requested"])
        with self._lock:
            self._bundle, self._is_bundled, self._has_unsaved_weights = bundle, False, False
            self._linker = self._objective = None
            self._model.shims.clear()

    def start_afresh(self, ontology: Path) -> None:
        """A new network for the concepts and indexes of a model folder."""
        require_extra("train", "A new model")
        from ..comaid import weights

        bundle = Bundle.read(locate(str(ontology)))
        settings = NetworkSettings(**self._model.attrs["requested"])
        embeddings = bundle["embeddings"]["words"] if "embeddings" in bundle else None
        if embeddings is not None and embeddings.shape[1] != settings.width:
            raise NclError(
                f"The words in {ontology} were pre-trained at width {embeddings.shape[1]}, "
                f"but model.width is {settings.width}; make the two equal."
            )
        network = network_of(self._model)
        weights.initialise(network, settings, bundle.vocabulary, embeddings)
        untrained = {"comaid": weights.export(network)}
        self.fill(bundle.without("embeddings", "ranker").replace(untrained, network=asdict(settings), metrics=None))

    def objective(self) -> Objective:
        """Readies the network for training."""
        from ..comaid import weights

        if not network_of(self._model).is_built:
            # Loading a model drops the network, so that comes first.
            stored = self.bundle["comaid"]
            weights.restore(network_of(self._model), stored).to(get_torch_default_device())
        if self._objective is None:
            attrs = self._model.attrs
            self._objective = Objective(
                self.bundle,
                beta=network_of(self._model).settings.beta,
                negatives=attrs["negatives"],
                easy_share=attrs.get("easy_share", 1.0),
            )
        return self._objective

    def mark_trained(self) -> None:
        assert self._bundle is not None
        if "ranker" in self._bundle and not self._has_unsaved_weights and not self._bundle.meta.get("stale"):
            warnings.warn(_STALE, stacklevel=2)
        self._has_unsaved_weights = True
        self._steps += 1
        if self._steps % STEPS_BETWEEN_RELEASES == 0:
            release_freed_memory()

    def __getstate__(self) -> dict[str, Any]:
        """A bundled model travels by name, so that workers map the same files. Any other travels whole."""
        bundle = None if self.is_empty else self.bundle
        state = {name: value for name, value in vars(self).items() if name not in ("_lock", "_linker", "_objective")}
        return state | {"_bundle": None if self._is_bundled else bundle}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock(), _linker=None, _objective=None)
