"""Chooses the release for each row or note by its date of service, and counts the outcome."""

from collections import Counter
from datetime import date
from functools import cache

from ..io.dates import DEFAULT_COLUMN, EXPECTED, is_month_first, read_date
from ..ontology.releases import period_of, releases_of
from ..ontology.tree import Ontology


class ReleaseChooser:
    """`ontology` is in the release for what has no date. If `is_fixed`, that one is for every date too."""

    def __init__(self, ontology: Ontology, default_date: date | None, *, is_fixed: bool) -> None:
        self._ontology, self._default_date = ontology, default_date
        releases = (ontology.release,) if is_fixed else releases_of(ontology)
        self._periods = {each: period for each in releases if (period := period_of(ontology.system, each))}
        self._is_fixed = is_fixed
        self._nearest = cache(self._find_nearest)
        self._chosen: Counter[str] = Counter()
        self._uncovered = self._unreadable = self._ambiguous = 0
        self._is_surely_month_first = False

    def choose(self, typed: str = "") -> str:
        """The release that covers a date, or else the nearest."""
        try:
            day = read_date(typed)
        except ValueError:
            day = None
            self._unreadable += 1
        release, is_covered = self._nearest(day or self._default_date)
        if day and is_month_first(typed):
            if day.day > 12:
                self._is_surely_month_first = True
            else:
                self._ambiguous += self._nearest(day.replace(month=day.day, day=day.month))[0] != release
        self._chosen[release] += 1
        self._uncovered += not is_covered
        return release

    def _find_nearest(self, day: date | None) -> tuple[str, bool]:
        if day is None or not self._periods:
            return self._ontology.release, True
        release = min(self._periods, key=lambda each: self._periods[each].days_from(day))
        return release, self._periods[release].covers(day)

    def releases(self) -> str:
        """Those that were chosen, in words."""
        if len(self._chosen) < 2:
            return f"release {next(iter(self._chosen), self._ontology.release)}"
        return "releases " + " and ".join(f"{each} ({count:,})" for each, count in sorted(self._chosen.items()))

    def warnings(self, unit: str) -> list[str]:
        """They quote no date, as that is patient data. `unit` is what was counted, such as "Rows"."""
        lines = []
        if self._uncovered:
            periods = " or ".join(f"{each} ({period})" for each, period in self._periods.items())
            used = "that release" if len(self._periods) == 1 else "the nearest"
            lines.append(
                f"Warning: {unit} with a date of service that is not in release {periods}: {self._uncovered:,}. "
                f"They are coded in {used}{self._advice()}."
            )
        if self._unreadable and self._periods:
            lines.append(
                f"Warning: {unit} whose {DEFAULT_COLUMN} cannot be read: {self._unreadable:,}. "
                f"They are coded as if they had none; write {EXPECTED}."
            )
        if self._ambiguous and not self._is_surely_month_first:
            lines.append(
                f"{unit} whose date was read month first, and would be in another release day first: "
                f"{self._ambiguous:,}. If the day comes first, save the dates as year-month-day."
            )
        return lines

    def _advice(self) -> str:
        if self._is_fixed:
            return ", as --release asks"
        can_build = self._ontology.system == "icd10cm"
        return "; `build --from icd10cm --release` makes a model for another" if can_build else ""
