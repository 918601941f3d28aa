"""The aliases that the `collect` step gathers, one source after another."""

from collections import defaultdict
from collections.abc import Iterable

from ...ontology.tree import Ontology
from ..sources.alias import Alias, fit_code, nearest_code
from ..sources.diseases import match_key


class Corpus:
    """Aliases with their codes fitted to the ontology, without repeats, and whether each may be bundled."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.rows: dict[tuple[str, str], tuple[Alias, bool]] = {}

    def add(self, aliases: Iterable[Alias], *, bundled: bool) -> None:
        for text, cited, source in aliases:
            text = " ".join(text.split())
            code = fit_code(self.ontology, cited, text)
            if code is not None and any(map(str.isalnum, text)):
                key = (text.casefold(), code)
                if key not in self.rows or (bundled and not self.rows[key][1]):
                    self.rows[key] = (Alias(text, code, source), bundled)

    def add_derived(self, aliases: Iterable[Alias], *, bundled: bool) -> None:
        """For derived wordings, which must not contradict a source that states the wording outright."""
        known = defaultdict(list)
        for text, code, _ in self.aliases():
            known[match_key(text)].append(code)

        def agrees(alias: Alias) -> bool:
            code, others = nearest_code(self.ontology, alias.code) or "", known.get(match_key(alias.text))
            return not others or any(other.startswith(code) or code.startswith(other) for other in others)

        self.add(filter(agrees, aliases), bundled=bundled)

    def aliases(self) -> list[Alias]:
        return [alias for alias, _ in self.rows.values()]
