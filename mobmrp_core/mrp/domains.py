"""The table of estimates: observed and corrected figures side by side for each domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mobmrp_core.inputs.checked import PLACE_KEYS, Inputs
from mobmrp_core.inputs.grouping import Grouping, Level, people
from mobmrp_core.mrp.disclosure import CONFIDENTIAL
from mobmrp_core.mrp.model import RESPONSES
from mobmrp_core.mrp.periods import Period, select
from mobmrp_core.mrp.posterior import Fit
from mobmrp_core.mrp.poststratify import Domains, across_periods, hdi, period_mix, poststratify

if TYPE_CHECKING:
    from mobmrp_core.mrp.result import Result

LEVELS = {
    "overall": (),
    "group": ("group",),
    "gender": ("gender",),
    "group_gender": ("group", "gender"),
    "area": ("area",),
    "subarea": ("subarea",),
}
MODEL_ONLY = "model-only"
NO_POPULATION = "no-population"
NOT_MODELLED = "not-modelled"  # the model does not tell these people apart, except by where they live
Levels = Mapping[str, Sequence[str]]


def available_levels(inputs: Inputs, fit: Fit) -> dict[str, tuple[str, ...]]:
    """The levels that the frame can give, and any further factor that the model uses."""
    levels = LEVELS | {extra: (extra,) for extra in inputs.extras if extra in fit.factors}
    return {name: keys for name, keys in levels.items() if all(key in inputs.frame for key in keys)}


def population_cells(inputs: Inputs, period: Period, where: dict[str, str] | None = None) -> pd.DataFrame:
    """The frame for one period, ready to poststratify."""
    return across_periods(select(inputs.frame, where or {}), period_mix(select(inputs.cells, period)))


def naive_means(sample: pd.DataFrame, domains: Grouping, target: str) -> np.ndarray:
    """The operator's own figure: the user-weighted mean, or geometric mean."""
    means = domains.mean(sample[RESPONSES[target]], sample["users"])
    return means if target == "mean" else np.exp(means)


def domain_table(result: Result, levels: Levels, where: dict[str, str] | None = None) -> pd.DataFrame:
    """A row for every domain that the frame or the period's data has, among the people that `where` picks."""
    where = where or {}
    inputs = result.inputs
    corrected: Sequence[Domains | None] = [None] * len(levels)
    if not where:
        corrected = result.many_domains(list(levels))
    elif len(frame := population_cells(inputs, result.period, where)):
        corrected = poststratify(result.fit, frame, list(levels.values()))
    sample = select(inputs.cells, result.period | {key: where[key] for key in where if key in inputs.cells})
    persons = people(sample)

    parts = []
    for (name, keys), domains in zip(levels.items(), corrected, strict=True):
        observed = Grouping(sample, keys) if all(key in sample for key in (*keys, *where)) else None
        listed = {*Grouping(inputs.frame, keys).levels, *(observed.levels if observed else ())}
        rows = {level: row for row, level in enumerate(sorted(listed, key=natural_order))}
        part = {column: np.full(len(rows), np.nan) for column in ("users", "naive", *_CORRECTED)}
        part |= {"population": np.zeros(len(rows)), "withheld": np.zeros(len(rows), dtype=bool)}
        blind = any(key not in (*result.fit.factors, *PLACE_KEYS) for key in (*keys, *where))
        part["blind"] = np.full(len(rows), blind)
        if observed:
            at = [rows[level] for level in observed.levels]
            part["users"][:] = 0
            part["users"][at] = observed.sum(persons).round(6)
            part["naive"][at] = naive_means(sample, observed, result.target)
            part["withheld"][[rows[level] for level in result.protection.withheld(keys, where)]] = True
        if domains:
            at = [rows[level] for level in domains.levels]
            part["population"][at] = domains.population
            bounds = hdi(domains.draws, result.interval)
            for column, values in zip(_CORRECTED, (domains.estimate, *bounds, domains.cv), strict=True):
                part[column][at] = values
        parts.append({"level": [name] * len(rows), **part, **domain_labels(inputs, keys, list(rows))})

    table = {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
    table["shift"] = table["estimate"] - table["naive"]
    table["precision"] = result.rules.precision(table["cv"])
    flags = {
        CONFIDENTIAL: table["withheld"],
        NO_POPULATION: table["population"] == 0,
        NOT_MODELLED: table["blind"] & (table["users"] != 0),
        MODEL_ONLY: ~(table["users"] > 0),
    }
    table["flag"] = np.select(list(flags.values()), list(flags), table["precision"])
    return pd.DataFrame({column: table[column] for column in COLUMNS})


_CORRECTED = ("estimate", "lower", "upper", "cv")
COLUMNS = ("level", "key", "users", "population", "naive", *_CORRECTED, "flag", "precision", "name", "shift")


def spelling(inputs: Inputs, key: str, label: str) -> str:
    """A folded label as it is shown on screen: a place's name, a gender in words, or the user's own spelling."""
    names = {"f": "Women", "m": "Men"} if key == "gender" else inputs.names.get(key, {})
    return names.get(label) or inputs.labels[key].get(label, label)


def domain_labels(inputs: Inputs, keys: Sequence[str], levels: list[Level]) -> dict[str, list[str]]:
    """Each domain's `key`, as the user spelt it, and its `name` for the screen."""
    pairs = [list(zip(keys, level, strict=True)) for level in levels]
    return {
        "key": [" / ".join(inputs.labels[key][label] for key, label in each) or "overall" for each in pairs],
        "name": [" / ".join(spelling(inputs, key, label) for key, label in each) or "Everyone" for each in pairs],
    }


def by_place(inputs: Inputs, level: str, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of one level, indexed by folded key as the shapes are."""
    folded = {shown: label for label, shown in inputs.labels[level].items()}
    rows = table[table["level"] == level]
    return rows.set_axis(rows["key"].map(folded).rename(None))


def natural_order(level: Level) -> list[tuple[int, str]]:
    """Sorts 2 before 10."""
    return [(len(label) if label.isdigit() else 99, label) for label in level]
