"""How many records and users each step removed, by group. The filters are themselves a source of bias."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

EVERYONE, NO_GROUP = "All", "(no group)"
STEPS = {
    "read": "In the files",
    "no-user": "No user id",
    "no-time": "No readable time",
    "no-place": "Unknown antenna or position",
    "not-listed": "Not in the user table",
    "not-chosen": "Left out by your filter",
    "no-group": "No group or gender",
    "inactive": "Too few events",
    "no-night": "No night record",
    "outside": "Home outside the boundaries",
}


def build_funnel(counts: pd.DataFrame, steps: Sequence[str]) -> pd.DataFrame:
    """group, step, records_removed, users_removed, and the records and users that are left. `EVERYONE` comes first.

    counts: the users, records, timed and usable records of each group, by the step that removes those users.
    """
    groups = list(counts.fillna({"group": NO_GROUP}).groupby("group")) if counts["group"].notna().any() else []
    rows = []
    for group, part in [(EVERYONE, counts), *sorted(groups, key=lambda pair: pair[0] == NO_GROUP)]:
        named = part[part["step"] != "no-user"]
        # The first steps also take single records from users who stay.
        single = {
            "no-user": part["records"].sum() - named["records"].sum(),
            "no-time": (named["records"] - named["timed"]).sum(),
            "no-place": (named["timed"] - named["usable"]).sum(),
        }
        records, users = part["records"].sum(), part["users"].sum()
        for step in ("read", *steps):
            gone = part[part["step"] == step]
            removed = single.get(step, gone["usable"].sum()), gone["users"].sum()
            records, users = records - removed[0], users - removed[1]
            rows.append((group, STEPS[step], *removed, records, users))
    return pd.DataFrame(rows, columns=["group", "step", "records_removed", "users_removed", "records", "users"])


def overall(funnel: pd.DataFrame) -> pd.DataFrame:
    """The rows for everyone."""
    return funnel.iloc[: funnel["step"].nunique()]


def kept_by_group(funnel: pd.DataFrame) -> pd.Series:
    """The share of each group's users that is left at the end."""
    users = funnel.iloc[len(overall(funnel)) :].groupby("group", sort=False)["users"]
    return (users.last() / users.first()).drop(NO_GROUP, errors="ignore").dropna()
