"""Check one part of the events, and give the SQL that reads its records in one common shape."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_float_dtype, is_integer_dtype

from mobmrp_core.errors import InputError
from mobmrp_core.events import times
from mobmrp_core.events.engine import Engine, literal
from mobmrp_core.events.files import Part
from mobmrp_core.events.lookups import DEGREES, MISSING, Antennas
from mobmrp_core.events.roles import EVENT_ROLES, is_bandicoot
from mobmrp_core.inputs.labels import listing
from mobmrp_core.inputs.roles import require_role

_SKIP = "Correct it, or leave such records out and count them in the funnel (skip_unreadable, --skip-unreadable)."


@dataclass(frozen=True, eq=False)
class Records:
    """`sql` gives user_id, period, night, and site or lat and lon: null where unknown. `days` counts records by day."""

    sql: str
    days: pd.Series
    notes: tuple[str, ...]


def _is_missing(column: str) -> str:
    return f"LOWER(TRIM(CAST({column} AS TEXT))) IN ({', '.join(map(literal, MISSING))})"


def _used_roles(part: Part, found: Mapping[str, str], antennas: Antennas | None) -> dict[str, str]:
    if not antennas and "antenna" in found and not found.keys() & DEGREES.keys():
        raise InputError(
            f"{part.head.name} has antenna ids, in '{found['antenna']}', and no coordinates. "
            "Add the table of antennas with their latitude and longitude (antennas, --antennas)."
        )
    needed = ["user_id"] * (not is_bandicoot(part.head)) + ["time", *(["antenna"] if antennas else DEGREES)]
    for role in needed:
        require_role(part.head, found, EVENT_ROLES, role)
    return {role: column for role, column in found.items() if role in (*needed, "user_id", "date")}


def _open(engine: Engine, view: str, part: Part, found: Mapping[str, str]) -> None:
    if part.kind != "memory":
        return engine.scan(view, part, {role: part.fields[column] for role, column in found.items()})
    columns = {}
    for role, column in found.items():
        values = part.head.data[column]
        if is_datetime64_any_dtype(values) and role == "time":
            columns[role] = values.dt.as_unit("us").array
        elif is_integer_dtype(values) or (is_float_dtype(values) and role in DEGREES):
            columns[role] = values.array
        else:
            columns[role] = part.head.text(column)
    engine.put(view, pd.DataFrame(columns).assign(file=part.head.name))


def _source(view: str, part: Part, found: Mapping[str, str]) -> str:
    """Blank rows are not records, and nor is a header that was pasted in again."""
    if part.kind != "csv":
        return view
    filled = " OR ".join(f"{role} <> ''" for role in found)
    return f"(SELECT * FROM {view} WHERE ({filled}) AND time IS DISTINCT FROM {literal(found['time'])})"


def _user(part: Part, found: Mapping[str, str], alone: bool) -> str:
    if "user_id" not in found:
        return r"REGEXP_EXTRACT(file, '([^/\\]+?)(?:[.][a-zA-Z]+)?(?:[.]gz)?$', 1)"
    if alone and is_integer_dtype(part.head.data[found["user_id"]]):
        return "user_id"  # numbers group faster than text
    text = "TRIM(CAST(user_id AS TEXT))"
    # One gap in a column of numbers makes pandas write 12 as 12.0, perhaps in one day's file only.
    whole = f"COALESCE(NULLIF(REGEXP_EXTRACT({text}, '^([0-9]+)[.]0$', 1), ''), {text})"
    return f"CASE WHEN CAST(user_id AS TEXT) LIKE '%.0' THEN {whole} ELSE NULLIF({text}, '') END"


def _degrees(part: Part, found: Mapping[str, str], role: str) -> str:
    number = f"CAST({role} AS DOUBLE)"
    if not is_float_dtype(part.head.data[found[role]]):
        number = f"TRY_CAST(REPLACE(REPLACE(CAST({role} AS TEXT), ',', '.'), '−', '-') AS DOUBLE)"
    return f"CASE WHEN ABS({number}) <= {DEGREES[role]} THEN {number} END"


def read_records(
    engine: Engine, number: int, part: Part, found: Mapping[str, str], antennas: Antennas | None, alone: bool
) -> Records:
    """One scan finds the distinct times and antennas, so that bad ones stop the run before the heavy work."""
    found, view = _used_roles(part, found, antennas), f"events_{number}"
    engine.reading = part.name
    _open(engine, view, part, found)
    source = _source(view, part, found)
    sample = part.head.data[found["time"]].dropna().head(1000)
    clock = times.find_clock(sample, "date" in found, found["time"] in part.instants)

    if antennas:
        label = "CAST(antenna AS TEXT)"
        place, join = "a.site", f"LEFT JOIN antennas_{number} AS a ON a.label = {label}"
    else:
        lat, lon = (_degrees(part, found, role) for role in DEGREES)
        label = (
            f"CASE WHEN {lat} IS NULL AND NOT {_is_missing('lat')} THEN 'lat' || CAST(lat AS TEXT) "
            f"WHEN {lon} IS NULL AND NOT {_is_missing('lon')} THEN 'lon' || CAST(lon AS TEXT) END"
        )
        # Exports write 0, 0 for a position that is not known.
        place, join = f"CASE WHEN ABS({lat}) + ABS({lon}) > 0 THEN {lat} END AS lat, {lon} AS lon", ""
    seen = engine.fetch(
        f"SELECT stamp, label, COUNT(*) AS records FROM (SELECT {clock.stamp} AS stamp, {label} AS label "
        f"FROM {source} AS e) AS s GROUP BY GROUPING SETS ((stamp), (label))"
    )
    labels = seen.dropna(subset="label").sort_values(["records", "label"], ascending=[False, True])
    notes = []
    if antennas:
        notes = _match_antennas(engine, number, part, labels, antennas)
    elif len(labels) and not engine.settings.skip_unreadable:
        role, value = labels["label"].iloc[0][:3], labels["label"].iloc[0][3:]
        raise InputError(
            f"{part.name}, column '{found[role]}': '{value[:60]}' is not a number of degrees from -{DEGREES[role]} "
            f"to {DEGREES[role]} ({labels['records'].sum():,} records like it). {_SKIP}"
        )
    days = _put_calendar(engine, number, part, found, clock, seen.dropna(subset="stamp"))
    sql = (
        f"SELECT {_user(part, found, alone)} AS user_id, c.period, c.night, {place} FROM {source} AS e "
        f"LEFT JOIN calendar_{number} AS c ON c.stamp = {clock.stamp} {join}"
    )
    return Records(sql, days, tuple(notes))


def _match_antennas(engine: Engine, number: int, part: Part, labels: pd.DataFrame, antennas: Antennas) -> list[str]:
    site = antennas.match(labels["label"].astype("str"))
    unknown = labels["label"][site.isna() & (labels["label"].astype("str").str.strip() != "")]
    if site.isna().all():
        raise InputError(
            f"No antenna of {part.head.name} ({listing(unknown) or 'the column is empty'}) is in {antennas.name} "
            f"({listing(antennas.site.index)}). Check that both use the same ids (--column antenna=NAME)."
        )
    engine.put(f"antennas_{number}", labels[["label"]].assign(site=site).dropna().astype({"site": "int32"}))
    return [f"{part.head.name}: antennas with no position in {antennas.name}: {listing(unknown)}."] * bool(len(unknown))


def _put_calendar(
    engine: Engine, number: int, part: Part, found: Mapping[str, str], clock: times.Clock, seen: pd.DataFrame
) -> pd.Series:
    where = f"{part.name}, column {' and '.join(repr(found[role]) for role in ('date', 'time') if role in found)}"
    if clock.kind == "text":
        seen = seen[~seen["stamp"].astype("str").str.lower().isin(MISSING)]
    if seen.empty:
        raise InputError(f"{where} is empty. Name the column with the times (--column time=NAME).")
    seen = seen.sort_values("stamp").astype({"stamp": "str" if clock.kind == "text" else "int64"})
    local = times.local_times(seen["stamp"], clock, engine.settings, where)
    bad = local.isna()
    if bad.all() or (bad.any() and not engine.settings.skip_unreadable):
        value = f"'{seen['stamp'][bad].iloc[0][:60]}'" if clock.kind == "text" else "a value"
        raise InputError(
            f"{where}: {value} is not a date and time such as 2016-05-01 20:30 "
            f"({seen['records'][bad].sum():,} records like it). {_SKIP}"
        )
    engine.put(f"calendar_{number}", times.calendar(seen["stamp"][~bad], local[~bad], engine.settings))
    return seen["records"][~bad].groupby(local[~bad].dt.normalize()).sum()
