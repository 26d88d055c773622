"""The period that an estimate is for."""

from __future__ import annotations

import calendar

import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.checked import PERIOD_KEYS, Inputs

ALL = "all"
Period = dict[str, str]  # period key -> folded label; a key that is left out means all of its labels


def choose_period(inputs: Inputs, month: object = None, day_type: object = None) -> Period:
    """By default the weekdays of the first month, as in the paper. `"all"` pools a key's labels."""
    period: Period = {}
    for key, wanted in zip(PERIOD_KEYS, (month, day_type), strict=True):
        text = str(wanted).strip().casefold()
        if (wanted is None and key not in inputs.cells) or text == ALL:
            continue
        if key not in inputs.cells:
            raise InputError(f"The {key} {wanted!r} was asked for, but the data has no {key} column.")
        shown = {label: inputs.labels[key][label] for label in period_labels(select(inputs.cells, period), key)}
        found = [label for label in shown if wanted is None or text in _spellings(inputs, key, label)]
        if not found:
            raise InputError(f"The data has no {key} {wanted!r}. Choose one of: {', '.join(shown.values())}, {ALL}.")
        period[key] = found[0]
    return period


def _spellings(inputs: Inputs, key: str, label: str) -> tuple[str, ...]:
    return label, label.lstrip("0"), inputs.labels[key][label].casefold(), period_name(inputs, key, label).casefold()


def period_labels(cells: pd.DataFrame, key: str) -> list[str]:
    return list(cells[key].cat.remove_unused_categories().cat.categories)


def select(table: pd.DataFrame, where: dict[str, str]) -> pd.DataFrame:
    """The rows that have the given labels."""
    keep = None
    for key, label in where.items():
        matches = table[key].array == label
        keep = matches if keep is None else keep & matches
    return table if keep is None else table[keep]


def period_name(inputs: Inputs, key: str, label: str) -> str:
    """For the screen: "May 2023" or "weekdays", or else as the user spelt it."""
    if key == "month":
        return f"{calendar.month_name[int(label[-2:])]} {label[:-3]}".strip()
    return f"{label}s" if label in ("weekday", "weekend") else inputs.labels[key][label]


def describe_period(inputs: Inputs, period: Period) -> str:
    """For a caption, such as "May, weekdays". Empty when the data has no periods."""
    return ", ".join(
        period_name(inputs, key, period[key]) if key in period else everything
        for key, everything in zip(PERIOD_KEYS, ("all months", "all days"), strict=True)
        if key in inputs.cells
    )
