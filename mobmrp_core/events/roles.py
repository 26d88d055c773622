"""The roles of columns in events, antennas, users and boundaries. bandicoot's and FlowKit's names are among them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mobmrp_core.inputs.roles import DATA_ROLES, KEY_ROLES, Columns, Role, guess_roles
from mobmrp_core.inputs.tables import Table

_USER = Role(
    (*DATA_ROLES["user_id"].names, "(hashed )?(msisdn|imsi|subscriber|caller|customer|phone)( id| hash)?"),
    "Who the person is",
)
_ANTENNA = Role(
    (
        "(antenna|antena|cell|celda|tower|torre|bts)( id| code)?|(id|cod) (antena|celda|torre)|cgi",
        "(location|loc|site|place)( id)?",
    ),
    "The antenna's id",
)
_POSITION = {
    "lat": Role(("latitude?", r"\w+ lat(itude?)?|lat(itude?)? (deg(rees)?|dd|wgs 84)", "y"), "Latitude in degrees"),
    "lon": Role(
        ("longitude?|lng|long", r"\w+ (lon|lng|longitude?)|lon(gitude?)? (deg(rees)?|dd|wgs 84)", "x"),
        "Longitude in degrees",
    ),
}
EVENT_ROLES = {
    "user_id": _USER,
    "time": Role(
        (
            "date time|time stamp|fecha (y )?hora",
            "(event|call|start|local|check in) (date )?time( stamp)?|(date )?time( stamp)? (utc|local)|ts|hora|epoch",
        ),
        "The date and time, or the time of day alone",
    ),
    "date": Role(("(event|call|start) date|fecha|day|dia",), "The date, if it has a column of its own"),
    "antenna": _ANTENNA,
    **_POSITION,
}
# In FlowKit's table of cells, `id` is the cell and `site_id` its mast.
ANTENNA_ROLES = {"antenna": replace(_ANTENNA, names=(_ANTENNA.names[0], "id", _ANTENNA.names[1])), **_POSITION}
USER_ROLES = {
    "user_id": replace(_USER, names=(*_USER.names, "id")),
    "group": KEY_ROLES["group"],
    "gender": KEY_ROLES["gender"],
}
BOUNDARY_ROLES = {"area": KEY_ROLES["area"], "subarea": KEY_ROLES["subarea"]}
ROLES = {"events": EVENT_ROLES, "antennas": ANTENNA_ROLES, "users": USER_ROLES, "boundaries": BOUNDARY_ROLES}


def is_bandicoot(table: Table) -> bool:
    """bandicoot keeps one user a file, and names the file after the user."""
    return {"interaction", "direction", "correspondent_id"} <= set(table.data.columns)


def guess_event_roles(table: Table, roles: Mapping[str, Role], chosen: Columns) -> dict[str, str]:
    """As `guess_roles`, but a lone date column holds the times too, and a time that has its date needs no other."""
    found = guess_roles(table, roles, chosen)
    if "date" in found and "time" not in found:
        found["time"] = found.pop("date")
    elif "date" in found and not chosen.get("date"):
        times = table.data[found["time"]].dropna().head(1000).astype("str")
        if not times.str.fullmatch(r"(?i)\s*(\d{1,2}:\d\d.*|\d{1,6}|\d{1,2} ?[ap]m|0[.,]\d+)\s*").any():
            del found["date"]
    return found
