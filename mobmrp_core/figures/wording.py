"""Numbers with units and sensible digits, and the findings in plain sentences. All of it is plain text."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from mobmrp_core.inputs.checked import Inputs
from mobmrp_core.mrp.periods import describe_period
from mobmrp_core.mrp.result import Result

FLAGS = {
    "model-only": "No users here: the figure comes from the model alone",
    "confidential": "Observed figures withheld to protect few people",
    "imprecise": "Imprecise",
    "very-imprecise": "Very imprecise",
    "no-population": "Not in the census frame: no corrected figure",
    "not-modelled": "This model tells these people apart only by where they live",
}
LEVEL_NAMES = {
    "overall": "Overall",
    "group": "Group",
    "gender": "Gender",
    "group_gender": "Group and gender",
    "area": "Area",
    "subarea": "Subarea",
}


def decimals(size: float) -> int:
    """Three significant digits for a figure of about this size."""
    return max(2 - math.floor(math.log10(abs(size))), 0) if size and math.isfinite(size) else 2


def number(value: float, unit: str = "", like: float | None = None, sign: bool = False) -> str:
    """`like` sets the digits from another figure, so that a difference matches what it is a difference of."""
    if pd.isna(value):
        return "–"
    text = f"{value:{'+' * sign}z,.{decimals(value if like is None else like)}f}".replace("-", "−")
    return f"{text}{'' if unit == '%' else ' '}{unit}".strip()


def percent(fraction: float, sign: bool = False) -> str:
    return number(100 * fraction, "%", like=10, sign=sign)


def span(row: Any, unit: str) -> str:
    return f"{number(row.lower, like=row.estimate)} to {number(row.upper, unit, like=row.estimate)}"


def quantity(result: Result) -> str:
    """Such as "mean radius of gyration"."""
    return f"{'geometric mean' if result.target == 'geometric' else 'mean'} {result.inputs.metric.name}"


def axis_title(result: Result) -> str:
    unit = result.inputs.metric.unit
    return sentence_case(quantity(result)) + f" ({unit})" * bool(unit)


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def level_name(level: str) -> str:
    return LEVEL_NAMES.get(level, sentence_case(level))


def spelling(inputs: Inputs, key: str, label: str) -> str:
    """A folded label as it is shown: a place's name, or the user's own spelling."""
    return inputs.names.get(key, {}).get(label) or inputs.labels[key].get(label, label)


def context(result: Result) -> str:
    """What a figure is of: model, period and interval."""
    parts = [
        result.model.label,
        describe_period(result.inputs, result.period),
        f"{100 * result.interval:g}% intervals",
    ]
    return " · ".join(part for part in parts if part)


def finding(result: Result) -> str:
    overall, unit = result.published.iloc[0], result.inputs.metric.unit
    opening = f"For the whole population, the {quantity(result)} is {number(overall.estimate, unit)}"
    if pd.isna(overall.naive):
        return f"{opening}."
    naive = number(overall.naive, unit, like=overall.estimate)
    if overall.lower <= overall.naive <= overall.upper:
        return f"{opening}, which is within the uncertainty of the {naive} seen among the operator's users."
    direction = "more" if overall.estimate > overall.naive else "less"
    return f"{opening}: {percent(abs(overall['shift'] / overall.naive))} {direction} than the {naive} seen among the operator's users."


def area_finding(result: Result) -> str:
    areas, unit = result.published.query("level == 'area' and population > 0"), result.inputs.metric.unit
    # A ranking is only as good as its ends, so they are taken among the well-measured areas where there are any.
    firm = areas[areas["flag"] == ""]
    ranked = (firm if len(firm) > 1 else areas).sort_values("estimate")
    if len(ranked) < 2:
        return f"There is one area, at {number(ranked['estimate'].iloc[0], unit)}."
    low, high = ranked.iloc[0], ranked.iloc[-1]
    among = " among the areas with no flag" if 1 < len(firm) < len(areas) else ""
    return (
        f"The {quantity(result)} runs from {number(low.estimate, unit)} in {low['name']} to "
        f"{number(high.estimate, unit)} in {high['name']}{among}."
    )


def decomposition_finding(result: Result) -> str:
    steps, unit = result.decomposition, result.inputs.metric.unit
    changes, corrected = steps.iloc[1:-1], steps["value"].iloc[-1]
    largest = changes.loc[changes["value"].abs().idxmax()]
    causes = {
        "scale": "a change of scale, from the arithmetic mean to the geometric one, which is no correction at all",
        "smoothing": "the model's smoothing of noisy cells",
        "mix": "giving each kind of person its share of the population",
        "coverage": "giving each place its share of the population",
    }
    size = number(largest["value"], unit, like=corrected / 10, sign=True)
    return f"The largest part of the correction, {size}, comes from {causes[largest['step']]}."


def effects_finding(result: Result) -> str:
    effects = result.effects[result.effects["term"].isin(["group", "gender", *result.inputs.extras])]
    if effects.empty:
        spread = math.expm1(result.fit.variances["sd(area)"].mean())
        return f"Areas typically differ by {percent(spread)} in {result.inputs.metric.name}."
    row = effects.loc[effects["mean"].abs().idxmax()]
    size, direction = percent(abs(math.expm1(row["mean"]))), "higher" if row["mean"] > 0 else "lower"
    return f"Within an area, {result.inputs.metric.name} is {size} {direction} for {row.term} {row.label} than for {row.reference}."


def convergence_finding(result: Result) -> str:
    table, fit = result.fit.convergence, result.fit
    return (
        f"The fit converged: {fit.chains} chains of {fit.draws // fit.chains:,} draws, largest R-hat "
        f"{table['r_hat'].max():.3f}, smallest effective sample size {table['ess_bulk'].min():,.0f}, "
        f"{fit.divergences} divergences."
    )
