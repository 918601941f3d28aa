"""The command behind the last step of `spacy project run studies`."""

from importlib.util import find_spec
from pathlib import Path

from spacy_ncl.errors import NclError
from spacy_ncl.io.terminal import new_app, run

from . import disck, ncl, ours, timing
from .baselines import run as baselines
from .runner import run_jobs
from .workspace import Icd9, Icd10

app = new_app("Runs the studies and writes their tables and plots.")
STUDIES = {
    "ncl": ncl.jobs() | baselines.jobs() | timing.jobs(),
    "disck": disck.jobs(),
    "ours": ours.jobs(),
    "scispacy": ours.scispacy_jobs(),
}


@app.command()
def main(
    data: Path,
    work: Path,
    studies: str = ",".join(STUDIES),
    model: str = "icd10cm",
    passes: float = 1.0,
    pretrain_epochs: int = 10,
    seed: int = 0,
    workers: int = 2,
) -> None:
    chosen = [name.strip() for name in studies.split(",")]
    if not set(chosen) <= set(STUDIES):
        raise NclError(f"The variable studies is '{studies}'; join some of {', '.join(STUDIES)} with commas.")
    if not (find_spec("ot") and find_spec("matplotlib")):
        raise NclError('The studies need POT and matplotlib; run pip install ".[studies]".')
    icd9, icd10 = (
        Icd9(data.expanduser(), work, seed, passes, pretrain_epochs),
        Icd10(data.expanduser(), work, seed, model),
    )
    workspaces = {study: icd9 if study == "ncl" else icd10 for study in chosen}
    for workspace in workspaces.values():
        workspace.check_data()
    results = run_jobs([(workspace, STUDIES[study]) for study, workspace in workspaces.items()], workers)

    from .report.pages import write_pages

    folder = work / "studies/report"
    write_pages(workspaces, results, folder)
    print(f"The tables and plots are in {folder}")


if __name__ == "__main__":
    run(app, "python -m benchmarks.studies")
