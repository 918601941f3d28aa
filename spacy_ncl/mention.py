"""A mention together with what is known of its patient."""

from dataclasses import dataclass

from .errors import NclError

OLDEST = 124
SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
ENCOUNTERS = {
    **{name: name for name in ("initial", "subsequent", "sequela")},
    **{"a": "initial", "d": "subsequent", "s": "sequela"},
}


@dataclass(frozen=True, slots=True)
class Mention:
    """A text with what is known of its patient. Codes that conflict are ruled out, and None means unknown.

    text (str): The wording to link.
    age (float | None): The patient's age in years, from 0 to 124.
    sex (str | None): "female" or "male", or its first letter, in any case.
    encounter (str | None): "initial", "subsequent" or "sequela", or the seventh character "A", "D" or "S".
    """

    text: str
    age: float | None = None
    sex: str | None = None
    encounter: str | None = None

    def __post_init__(self) -> None:
        # The messages leave the values out, as they are patient data.
        if not isinstance(self.text, str):
            raise NclError(f"A mention must be a string, not {type(self.text).__name__}; use '' for a missing one.")
        if self.age is not None:
            is_number = hasattr(self.age, "__float__") and not isinstance(self.age, bool)
            if not is_number or not 0 <= float(self.age) < OLDEST + 1:
                raise NclError(f"A Mention's age must be a number of years from 0 to {OLDEST}, or None.")
            object.__setattr__(self, "age", float(self.age))
        self._spell_out("sex", SEXES)
        self._spell_out("encounter", ENCOUNTERS)

    def _spell_out(self, field: str, spellings: dict[str, str]) -> None:
        value = getattr(self, field)
        if value is not None:
            spelled = spellings.get(value.strip().lower()) if isinstance(value, str) else None
            if spelled is None:
                choices = ", ".join(dict.fromkeys(spellings.values()))
                raise NclError(f"A Mention's {field} must be one of {choices}, or None.")
            object.__setattr__(self, field, spelled)
