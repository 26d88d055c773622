"""Which shares to publish and why, in plain text (sections 3.2 to 3.4 of the trip paper)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from mobmrp_core.inputs.labels import listing
from mobmrp_core.trips.diagnostics import SIGNIFICANCE
from mobmrp_core.trips.estimators import NAMES

if TYPE_CHECKING:
    from mobmrp_core.trips.shares import TripShares

# Below this multiple of the survey's size, the gain is not worth a claim.
WORTHWHILE = 1.2


@dataclass(frozen=True)
class Recommendation:
    estimator: str
    headline: str
    reasons: tuple[str, ...]


def recommend(result: TripShares) -> Recommendation:
    estimator, gain = result.recommended, float(result.gains(result.recommended)["size_multiple"].median())
    what = {"mx": "the cautious blend of survey and operator", "tl": "a weighted average of survey and operator"}
    worth = (
        f": they are {'typically ' * (len(result.periods) > 1)}as precise as a survey {gain:.1f} times as large"
        if gain >= WORTHWHILE
        else ", but expect little gain on the survey alone"
    )
    headline = f"Publish the {NAMES[estimator]} shares, {what[estimator]}{worth}."
    reasons = [_line(result), _agreement(result), _cuts(result)]
    if result.published != estimator:
        reasons.append(f"You chose to publish {NAMES[result.published]} instead, so the figures shown are those.")
    return Recommendation(estimator, headline, tuple(filter(None, reasons)))


def _when(rows: pd.DataFrame, result: TripShares) -> str:
    if len(result.periods) == 1:
        return ""
    return " in every period" if len(rows) == len(result.periods) else f" in {listing(rows['period'])}"


def _line(result: TripShares) -> str:
    several = len(result.periods) > 1
    caveat = "" if several else " With one period, this cannot be confirmed over time."
    if result.outliers:
        names = result.trips.rows.groupby("domain")["name"].first()[list(result.outliers)]
        who = " and ".join(listing(names).rsplit(", ", 1)) if len(names) <= 5 else listing(names)
        return (
            f"{who} {'pull' if len(names) > 1 else 'pulls'} the straight line between operator and survey trips by "
            f"more than chance{', period after period' * several}. LP and MX rest on that line; TL does not.{caveat}"
        )
    if result.negative:
        return (
            f"The straight line between operator and survey trips predicts fewer than zero trips for "
            f"{listing(result.negative)}. LP and MX rest on that line; TL does not."
        )
    return (
        f"A straight line between operator and survey trips holds: no {result.noun} "
        f"{'keeps pulling it' if several else 'pulls it'} by more than chance. So LP, which uses the line, and TL, "
        f"which does not, are both sound, and mixing them is safer than picking one.{caveat}"
    )


def _agreement(result: TripShares) -> str:
    tests = result.tests[result.tests["hypothesis"] == "constant_ratio"]
    rejected = tests[tests["p_value"] < SIGNIFICANCE]
    p = tests["p_value"].iloc[0]
    shown = "" if len(tests) > 1 else " (p < 0.001)" if p < 0.001 else f" (p = {p:.3f})"
    if rejected.empty:
        return (
            f"The operator's shares differ from the survey's by no more than sampling error{_when(tests, result)}"
            f"{shown}, so they can carry much of the weight."
        )
    return (
        f"The operator's shares differ from the survey's by more than sampling error{_when(rejected, result)}{shown}, "
        "so they should not be published alone."
    )


def _cuts(result: TripShares) -> str:
    effects = {"sigma_v2_cut": "LP is the line alone", "tau_u_cut": "TL equals the operator's shares"}
    cuts = [
        f"{effect}{_when(rows, result)}"
        for column, effect in effects.items()
        if len(rows := result.weights[result.weights[column]])
    ]
    return (
        f"The survey is too noisy to measure the operator's bias, so a variance was cut to zero: {'; '.join(cuts)}. "
        "The intervals still allow for a bias."
    ) * bool(cuts)
