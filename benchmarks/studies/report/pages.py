"""Writes the pages of the studies that were run."""

from collections.abc import Mapping
from pathlib import Path

from spacy_ncl.arrays import Arrays

from ..workspace import Workspace
from . import claims, disck, ncl, ours
from .intervals import Figures

_PAGES = {"ncl": ncl.write, "disck": disck.write, "ours": ours.write}
_PAPERS = {
    "ncl": ("COM-AID (Dai et al., 2018), on ICD-9-CM", claims.of_ncl),
    "disck": ("DiscK (Schumacher and Dredze, 2019), on ICD-10-CM", claims.of_disck),
}


def write_pages(workspaces: Mapping[str, Workspace], results: Arrays, folder: Path) -> None:
    figures = {study: Figures(results, workspaces[study].rows) for study in _PAGES if study in workspaces}
    for study, each in figures.items():
        _PAGES[study](each, folder)
    judged = {title: list(judge(figures[study])) for study, (title, judge) in _PAPERS.items() if study in figures}
    if judged:
        claims.write(judged, folder)
