"""The commands behind project.yml. Each reads and writes fixed names in one work folder.

Imports are deferred, so that a step loads only the libraries that it uses.
"""

import shutil
from pathlib import Path

from ..arrays import Arrays, arrays_from_bytes, arrays_to_bytes, replacing
from ..errors import NclError
from ..io.extras import require_extra
from ..io.terminal import new_app, run
from ..model.bundle import CARD, Bundle, locate
from ..model.runtime import use_gpu
from .parts import corpus
from .sources.cdc import files_of, read_found

app = new_app("The steps of the training workflow. Run them with `spacy project run`.")
_PARTS = ("embeddings", "neighbours", "vectors", "disck")


@app.callback()
def _check_libraries() -> None:
    require_extra("train", "The training workflow")


def _part_file(work: Path, name: str) -> Path:
    return work / "parts" / f"{name}.safetensors"


def _save(work: Path, parts: dict[str, Arrays]) -> None:
    for name, arrays in parts.items():
        with replacing(_part_file(work, name)) as path:
            path.write_bytes(arrays_to_bytes(arrays))


def _read_part(work: Path, name: str) -> Arrays:
    return arrays_from_bytes(_part_file(work, name).read_bytes())


def _found_files(work: Path, name: str) -> list[Path]:
    return files_of(read_found(work / "sources"), name)


@app.command()
def fetch(work: Path, manifest: Path, data: Path, system: str = "icd10cm") -> None:
    from .bundled.fetch import fetch_sources

    if system not in ("icd10cm", "icd9cm"):
        raise NclError(f"The variable system is '{system}'; set it to icd10cm or icd9cm.")
    fetch_sources(manifest, data.expanduser(), work / "sources", system)


@app.command()
def collect(work: Path, assets: Path, system: str = "icd10cm") -> None:
    from .bundled.collect import collect
    from .bundled.collect_icd9 import collect_icd9

    if system == "icd9cm":
        collect_icd9(work / "sources", assets, work / "corpus")
    else:
        collect(work / "sources", assets, work / "corpus")


@app.command()
def prepare(work: Path, assets: Path, sides: str = "fold", seed: int = 0) -> None:
    from .bundled.prepare import prepare

    if sides not in ("fold", "apart"):
        raise NclError(f"The variable sides is '{sides}'; set it to fold or apart.")
    prepare(
        work / "corpus", assets, _found_files(work, "dev"), work / "prepared", fold_sides=sides == "fold", seed=seed
    )


@app.command()
def pretrain(work: Path, width: int = 150, epochs: int = 10, seed: int = 0) -> None:
    from .parts.comaid import pretrain_words

    _save(work, pretrain_words(work / "prepared", width=width, epochs=epochs, seed=seed))


@app.command()
def vectors(
    work: Path,
    steps: int = 7000,
    width: int = 192,
    grams: int = 16000,
    pairs: int = 24000,
    seed: int = 0,
    gpu_id: int = -1,
) -> None:
    from .parts.vectors import VectorSettings, train_vectors

    use_gpu(gpu_id)
    settings = VectorSettings(steps=steps, width=width, gram_buckets=grams, pairs=pairs, seed=seed)
    for name, arrays in train_vectors(work / "prepared", settings):
        _save(work, {name: arrays})


@app.command()
def disck(work: Path, mentions: int = 20_000, regularisation: float = 1.0, seed: int = 0) -> None:
    from .parts.disck import train_disck

    _save(work, {"disck": train_disck(work / "prepared", mentions=mentions, regularisation=regularisation, seed=seed)})


@app.command()
def assemble(work: Path) -> None:
    """Joins the prepared model and the parts trained so far into the folder that `spacy train` starts from."""
    parts = {name: _read_part(work, name) for name in _PARTS if _part_file(work, name).exists()}
    Bundle.read(work / "prepared" / corpus.MODEL).replace(parts).write(work / "assembled")


@app.command()
def ranker(work: Path, assets: Path, seed: int = 0) -> None:
    from .bundled.assets import Assets
    from .bundled.ranker_sets import workflow_sets
    from .parts.ranker import fit_ranker

    trained = Bundle.read(locate(str(work / "trained/model-last")))
    parts = {"vectors": _read_part(work, corpus.DRAFT_VECTORS), "neighbours": _read_part(work, "neighbours")}
    sets = workflow_sets(work, assets, trained, Bundle.read(work / "prepared" / corpus.DRAFT).replace(parts), seed)
    ambiguous = Assets(assets, trained.ontology).ambiguous_words()
    fit_ranker(trained, sets, seed=seed, ambiguous=ambiguous).write(work / "model")


@app.command()
def evaluate(work: Path, assets: Path | None = None) -> None:
    """With `assets`, the project's own test sets are measured too."""
    from .bundled.assets import Assets
    from .bundled.publish import publish

    test = _found_files(work, "test")
    if assets is not None:
        test += Assets(assets, Bundle.read(work / "model").ontology).wording_files("test")
    publish(work / "model", work / "trained/model-last", test, work / "corpus", work / "pipeline", work / "report")


@app.command()
def package_notes(work: Path, name: str, version: str) -> None:
    from .bundled.publish import package_for_notes

    package_for_notes(work / "pipeline", work / "notes_pipeline", work / "packages", name, version)


@app.command()
def bundle(work: Path, models: Path, docs: Path) -> None:
    from .bundled.publish import PLOT

    folder = locate(str(work / "pipeline"))
    model = Bundle.read(folder)
    model.write(models / model.meta["system"], (folder / CARD).read_text(encoding="utf8"))
    # The docs show the plot of the default model.
    if model.meta["system"] == "icd10cm" and (work / "report" / PLOT).exists():
        docs.mkdir(exist_ok=True)
        shutil.copyfile(work / "report" / PLOT, docs / PLOT)


@app.command()
def crosswalk(work: Path, target: Path) -> None:
    from .bundled.tables import write_crosswalk

    write_crosswalk(work / "sources", target)


@app.command()
def releases(work: Path, assets: Path, addenda: Path, headers: Path, target: Path) -> None:
    from .bundled.tables import write_releases

    write_releases(work / "sources", assets, addenda.expanduser(), headers.expanduser(), target)


@app.command()
def age_limits(packages: Path, target: Path) -> None:
    from .bundled.tables import write_age_limits

    write_age_limits(packages, target)


@app.command()
def refit(model: Path, dev: list[Path]) -> None:
    """Refits the ranker and calibration of a fine-tuned model or pipeline, in place, on `text, code` files."""
    from ..io.labelled import labelled_files, read_labelled
    from .parts.ranker import RankerSet, refit_ranker

    folder = locate(str(model.absolute()))
    sets = [RankerSet(path.stem, read_labelled(path)) for path in labelled_files(dev)]
    refit_ranker(Bundle.read(folder), sets).write(folder)


if __name__ == "__main__":
    run(app, "python -m spacy_ncl.training")
