"""The sizes and switches of a COM-AID network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..arrays import Arrays, unpack_json
from ..errors import NclError


@dataclass(frozen=True)
class NetworkSettings:
    """The defaults are the paper's."""

    width: int = 150
    beta: int = 2
    text_attention: bool = True
    structure_attention: bool = True
    # Words beyond the commonest `vocabulary_size` share one embedding.
    vocabulary_size: int = 50_000
    # Adds hashed prefixes and suffixes to each word's embedding.
    subwords: bool = False
    # Lets the decoder copy a word from the title.
    copy_gate: bool = False
    # Predicts a class of words and then the word, which is exact and far cheaper than one softmax over all words.
    factored_softmax: bool = False

    def check(self, requested: Mapping[str, Any]) -> None:
        for name, value in requested.items():
            if getattr(self, name) != value:
                raise NclError(
                    f"The setting model.{name} is {value}, but this model was trained with {getattr(self, name)}; "
                    "set it to null, or set pretrained to null and train a new model."
                )


def stored_settings(arrays: Arrays) -> NetworkSettings:
    return NetworkSettings(**unpack_json(arrays["settings"]))
