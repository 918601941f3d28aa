"""Whether a measured difference bears out a claim."""

from typing import NamedTuple

from .intervals import Estimate

HELD, SMALLER, NOT_SHOWN, REVERSED, FAILED = "Held", "Held, but smaller", "Not shown", "Reversed", "Did not hold"
# What "slightly" and "a small loss" are taken to mean.
SLIGHT = 0.05


class Claim(NamedTuple):
    text: str
    paper: str
    measured: str
    verdict: str


def gain(text: str, measured: Estimate, paper: float | None = None, *, noise: float = 0.0) -> Claim:
    """A claim that a difference is positive. Its interval must clear the `noise` of training."""
    if not (measured.low > noise or measured.high < -noise):
        verdict = NOT_SHOWN
    elif measured.high < 0:
        verdict = REVERSED
    else:
        verdict = SMALLER if paper is not None and measured.high < paper else HELD
    return Claim(text, "" if paper is None else f"{paper:+}", f"{measured:+.3f}", verdict)


def slight(text: str, measured: Estimate, paper: float | None = None) -> Claim:
    """A claim that a difference is small."""
    within = measured.low >= -SLIGHT and measured.high <= SLIGHT
    beyond = measured.low > SLIGHT or measured.high < -SLIGHT
    return gain(text, measured, paper)._replace(verdict=HELD if within else FAILED if beyond else NOT_SHOWN)


def fact(text: str, measured: str, holds: bool, paper: str = "") -> Claim:
    return Claim(text, paper, measured, HELD if holds else FAILED)
