"""`--date-of-service`, and the line that says when a release does not cover it."""

import sys
from datetime import date, datetime
from typing import Annotated

import typer

from ..errors import NclError
from ..ontology.periods import period_of
from ..ontology.tree import Ontology

ServiceDateOption = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="Warn if the model's release does not cover this date. Default: today."),
]


def read_service_date(typed: str | None) -> date:
    try:
        return date.today() if typed is None else datetime.strptime(typed.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise NclError("--date-of-service is not a date; write it as year-month-day, such as 2026-09-30.") from None


def warn_unless_covered(ontology: Ontology, day: date) -> None:
    period = period_of(ontology.system, ontology.release)
    if period is None or period.covers(day):
        return
    cure = "give --date-of-service if that is not the date"
    if ontology.system == "icd10cm":
        cure += ", or make a model for it with `build --from icd10cm --release`"
    print(
        f"Warning: release {ontology.release} of {ontology.system} covers {period}, not {day}; {cure}.", file=sys.stderr
    )
