"""Several models' estimates in one table (tables 2 and 3)."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from mobmrp_core.mrp.result import Result


def side_by_side(results: Sequence[Result]) -> pd.DataFrame:
    """The published rows of the first result, with an estimate, interval and shift from each, under its label."""
    table = results[0].published[["level", "key", "name", "users", "population", "naive", "flag"]]
    for result in results:
        label = result.model.label
        names = {"estimate": label} | {column: f"{label}: {column}" for column in ("lower", "upper", "shift")}
        table = table.merge(result.published[["level", "key", *names]].rename(columns=names), "left")
    return table.assign(flag=table.pop("flag"))
