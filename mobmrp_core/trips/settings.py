"""The choices that shape an estimate of trip shares."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real

from mobmrp_core.errors import InputError
from mobmrp_core.mrp.result import DEFAULT_INTERVAL
from mobmrp_core.trips.estimators import COMBINED
from mobmrp_core.trips.fay_herriot import METHODS

REPLICATES = 100_000
PLUG_INS = ("mx", "lp", "tl", "survey")


@dataclass(frozen=True)
class Settings:
    """method: how LP's variance component is estimated.
    publish: the estimator behind `estimate`; None follows the recommendation.
    plug_in: the shares that the bootstrap takes for the truth.
    respondents: the survey's size in one period, to give its equivalent in people.
    """

    method: str = "moment"
    publish: str | None = None
    interval: float = DEFAULT_INTERVAL
    plug_in: str = "mx"
    replicates: int = REPLICATES
    respondents: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, allowed in (("method", METHODS), ("publish", (None, *COMBINED)), ("plug_in", PLUG_INS)):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is {getattr(self, name)!r}. Choose from {', '.join(filter(None, allowed))}.")
        ranges = [
            ("interval", Real, 0.5, 0.999),
            ("replicates", Integral, 100, 1_000_000),
            ("seed", Integral, 0, 2**63),
        ]
        if self.respondents is not None:
            ranges.append(("respondents", Integral, 1, 10**9))
        for name, kind, low, high in ranges:
            value = getattr(self, name)
            if not (isinstance(value, kind) and low <= getattr(self, name) <= high):
                what = "a whole number" if kind is Integral else "a fraction"
                raise InputError(f"{name} is {value!r}. It must be {what} from {low:,} to {high:,}.")
