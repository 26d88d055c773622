"""Estimates for each period, and the changes between periods from paired draws."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from mobmrp_core.errors import InputError
from mobmrp_core.mrp.domains import domain_labels
from mobmrp_core.mrp.periods import period_labels, select
from mobmrp_core.mrp.poststratify import Domains, difference_columns
from mobmrp_core.mrp.result import Result


def period_changes(result: Result, by: str = "month", level: str = "overall") -> pd.DataFrame:
    """A row for each domain and each label of `by`, with its difference from the first label.

    The other period key stays as in `result`. Domains change by the same percentage unless the model has a term that
    crosses them with `by`, such as `area:month`.
    """
    inputs = result.inputs
    if by not in inputs.cells:
        raise InputError(f"The data has no {by} column, so there are no changes to show.")
    held = {key: label for key, label in result.period.items() if key != by}
    first: Domains | None = None
    parts = []
    for label in period_labels(select(inputs.cells, held), by):
        domains = replace(result, period=held | {by: label}).domains(level)
        first = first or domains
        names = {
            "level": level,
            **domain_labels(inputs, result.levels[level], domains.levels),
            "period": inputs.labels[by][label],
        }
        parts.append(pd.DataFrame(names | difference_columns(domains, first, result.interval)))
    return pd.concat(parts, ignore_index=True)
