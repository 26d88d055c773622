"""The survey's standard errors, from whichever form they were published in."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from mobmrp_core.errors import InputError
from mobmrp_core.inputs.labels import words
from mobmrp_core.inputs.roles import Columns, require_role
from mobmrp_core.inputs.tables import Table
from mobmrp_core.trips.intervals import normal_quantile
from mobmrp_core.trips.roles import PERCENT, ROLES, UNCERTAINTY

CV_UNITS = {"fraction": 1, "percent": 100}


def uncertainty_role(table: Table, found: Mapping[str, str], columns: Columns) -> str:
    """A column that the user named wins over one that was guessed."""
    require_role(table, found, ROLES, *UNCERTAINTY)
    role = min((role for role in UNCERTAINTY if role in found), key=lambda role: role not in columns)
    if role == "survey_lower":
        require_role(table, found, ROLES, "survey_upper")
    return role


def standard_errors(
    table: Table, found: Mapping[str, str], role: str, survey: np.ndarray, confidence: float | None, cv_unit: str | None
) -> tuple[np.ndarray, list[str]]:
    """The errors, and a note on any unit or level that was taken for granted."""
    column = found[role]
    values = table.numbers(column, negative=role == "survey_lower", counts=role != "survey_cv")
    if role == "survey_se":
        return values, []
    if role == "survey_variance":
        return np.sqrt(values), []
    if role == "survey_cv":
        unit = cv_unit or _cv_unit(table, column, values)
        if unit not in CV_UNITS:
            raise InputError(f"cv_unit is {unit!r}. It must be 'fraction' or 'percent'.")
        example = f"{values[0]:g} is {100 * values[0] / CV_UNITS[unit]:g}%"
        note = f"{table.name}, column '{column}': {example}. If not, set the CV's unit (cv_unit, --cv-unit)."
        return values / CV_UNITS[unit] * survey, [] if cv_unit else [note]

    if role == "survey_lower":
        upper, remedy = table.numbers(found["survey_upper"], counts=True), "Give the limits in trips, like the total."
        table.refuse(column, values > survey, "is above the survey's total", remedy)
        table.refuse(found["survey_upper"], upper < survey, "is below the survey's total", remedy)
        # A lower limit of zero has been cut off, so only the upper half shows the margin.
        values = np.where(values == 0, upper - survey, (upper - values) / 2)
    named = re.search(r"(?<!\d)[5-9]\d(?!\d)", column)
    level = confidence if confidence is not None else int(named[0]) / 100 if named else 0.95
    if not 0.5 <= level < 1:
        raise InputError(f"confidence is {level:g}. Give the level of the survey's intervals as a fraction, like 0.95.")
    note = (
        f"{table.name}: the survey's intervals are read as {100 * level:g}%. "
        "If not, give their level (confidence, --confidence)."
    )
    return values / normal_quantile(level), [] if confidence else [note]


def _cv_unit(table: Table, column: str, values: np.ndarray) -> str:
    signed = table.data[column].astype("str").str.contains("%").any()
    if signed or re.search(PERCENT, words(column)) or np.median(values) > 1:
        return "percent"
    remedy = "Set the unit to fraction or percent (cv_unit, --cv-unit)."
    table.refuse(column, values > 1, "may be a fraction or a percentage", remedy)
    return "fraction"
