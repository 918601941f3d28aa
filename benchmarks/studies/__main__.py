"""The command behind the last step of `spacy project run studies`."""

from importlib.util import find_spec
from pathlib import Path

from spacy_ncl.errors import NclError
from spacy_ncl.terminal import new_app, run

from . import disck, ncl, ours, timing
from .baselines import run as baselines
from .runner import run_jobs
from .workspace import Jobs, Workspace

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
    workspace = Workspace(data.expanduser(), work, model, passes, pretrain_epochs, seed)
    workspace.check_data(icd9="ncl" in chosen, train="disck" in chosen)
    jobs: Jobs = {name: job for study in chosen for name, job in STUDIES[study].items()}
    results = run_jobs(workspace, jobs, workers)

    from .report.pages import write_pages

    folder = workspace.folder / "report"
    write_pages(workspace, results, chosen, folder)
    print(f"The tables and plots are in {folder}")


if __name__ == "__main__":
    run(app, "python -m benchmarks.studies")
