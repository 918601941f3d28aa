"""Link clinical wording to ICD codes in spaCy: `nlp.add_pipe("ncl_linker")`.

Only the names in `__all__` are public. Every module and subpackage is private.
"""

from . import _moved  # noqa: F401
from .encounter.result import Encounter
from .errors import NclError
from .link import Candidate, Link, Trigger
from .linking.check import CodeCheck
from .mention import Mention
from .ontology.crosswalk import Equivalent
from .pipeline import component as _component  # noqa: F401  (these register the factories)
from .pipeline import encounter as _encounter  # noqa: F401
from .pipeline import mentions as _mentions  # noqa: F401

__all__ = ["Candidate", "CodeCheck", "Encounter", "Equivalent", "Link", "Mention", "NclError", "Trigger"]
