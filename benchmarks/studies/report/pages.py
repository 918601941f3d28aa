"""Writes the pages of the studies that were run."""

from collections.abc import Collection
from pathlib import Path

from spacy_ncl.storage import Arrays

from ..workspace import Workspace
from . import claims, disck, ncl, ours
from .intervals import Figures


def write_pages(workspace: Workspace, results: Arrays, studies: Collection[str], folder: Path) -> None:
    by_paper = {}
    if "ncl" in studies:
        figures = Figures(results, workspace.icd9)
        ncl.write(figures, folder)
        by_paper["COM-AID (Dai et al., 2018), on ICD-9-CM"] = list(claims.of_ncl(figures))
    if "disck" in studies:
        figures = Figures(results, workspace.icd10)
        disck.write(figures, folder)
        by_paper["DiscK (Schumacher and Dredze, 2019), on ICD-10-CM"] = list(claims.of_disck(figures))
    if "ours" in studies:
        ours.write(Figures(results, workspace.icd10), folder)
    if by_paper:
        claims.write(by_paper, folder)
