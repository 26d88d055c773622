"""The Prepare page's files and settings. Everything comes from uploads: a visitor never names a path or an engine."""

from __future__ import annotations

import tempfile
import zoneinfo
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st

from mobmrp_core.demo import events as demo
from mobmrp_core.events.areas import properties
from mobmrp_core.events.files import read_parts
from mobmrp_core.events.roles import ROLES, guess_event_roles
from mobmrp_core.events.settings import DAYS, MEANINGS, METRICS
from mobmrp_core.formatting import sentence_case
from mobmrp_core.inputs.boundaries import read_boundaries
from mobmrp_core.inputs.files import Upload, as_upload
from mobmrp_core.inputs.tables import ReadOptions, Table
from mobmrp_core.storage import product_file
from mobmrp_core.ui import session, uploads
from mobmrp_core.ui.binding import kept
from mobmrp_core.ui.text import markdown

# Kind of table -> its slot in the draft, label and hint.
BOXES = {
    "events": (
        "events",
        "**1. Call records**",
        "One row an event: user, time, and an antenna or coordinates. CSV, gzip or Parquet; one file or several.",
    ),
    "antennas": ("antennas", "**2. Antennas**", "Each antenna's latitude and longitude, unless the records have them."),
    "users": ("users", "**3. Users**, optional", "Each user's group and gender, and any columns to filter on."),
    "boundaries": ("home_areas", "**4. Boundaries**", "The areas in which to put the homes."),
}
SIMULATED = "prepare/simulated"
Files = dict[str, list[Upload]]


@cache
def simulated_files() -> Files:
    """The demo city's. They are the same for every visitor."""
    files = {kind: [Upload(*file)] for kind, file in demo.demo_files().items()}
    return files | {"boundaries": [as_upload(product_file(demo.BOUNDARIES))]}


def upload_boxes() -> Files:
    files = {}
    for column, (kind, (slot, label, hint)) in zip(st.columns(len(BOXES)), BOXES.items(), strict=True):
        with column:
            files[kind] = uploads.uploads(slot, label, hint, several=kind == "events")
    return files


def _events_head(upload: Upload, options: ReadOptions) -> Table:
    with tempfile.TemporaryDirectory(prefix="mobmrp-events-") as folder:
        return read_parts(upload, options, Path(folder))[0].head


def reading(files: Files) -> dict[str, Any]:
    """How to read the files, with a box for each role. Returns keywords for `events_to_cells`."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = uploads.read_options("prepare/", width=165)
        hint = "Needed only if the times are in UTC or carry a zone."
        zones = sorted(zoneinfo.available_timezones())
        style = {"index": None, "placeholder": "Times are local", "help": hint, "width": 220}
        zone = kept(st.selectbox, "Time zone", "prepare/zone", None, zones, **style)
        crs = kept(st.text_input, "Boundaries' system", "prepare/crs", "", placeholder="As in the file", width=165)
        hint = "Leave out records with an unreadable time or position, and count them below."
        skip = kept(st.toggle, "Skip unreadable records", "prepare/skip", False, help=hint)
    keywords = {"options": options, "time_zone": zone, "crs": crs or None, "skip_unreadable": skip}
    mappings = {}
    for kind, upload in ((kind, given[0]) for kind, given in files.items() if given):
        slot, roles = BOXES[kind][0], ROLES[kind]
        st.markdown(f"**{markdown(upload.name)}**")
        if kind == "events":
            table = session.remembered("events head", (upload, options), partial(_events_head, upload, options))
        elif kind == "boundaries":
            table = session.remembered("properties", (upload, crs), partial(_properties, upload, crs))
        else:
            table = keywords[kind] = uploads.table_of(slot, upload)
        mappings[kind] = uploads.role_pickers(slot, upload, table, roles, guess=guess_event_roles)
    return keywords | {"table_columns": mappings}


def _properties(upload: Upload, crs: str) -> Table:
    return properties(read_boundaries(upload, crs or None))


def settings(users: Table | None) -> dict[str, Any]:
    """The definitions, as keywords for `events_to_cells`."""
    names = {column: sentence_case(metric.name) for column, metric in METRICS.items()}
    methods = {"point": "The area of the home point", "h3": "Split by the home's hexagon"}
    with st.container(horizontal=True):
        hint = " ".join(MEANINGS.values())
        metric = kept(st.selectbox, "Metric", "prepare/metric", "rog_km", list(names), format_func=names.get, help=hint)
        hint = "On average, over the days that have any record. 0 keeps everyone."
        least = kept(st.number_input, "Fewest events a day", "prepare/least", 1.0, min_value=0.0, step=0.25, help=hint)
        assign = kept(st.selectbox, "Homes go to", "prepare/assign", "point", list(methods), format_func=methods.get)
        hint = "H3 is a world grid of hexagons. One covers about 5 km² at 7, 0.7 km² at 8 and 0.1 km² at 9."
        resolution = kept(st.selectbox, "Hexagon size (H3)", "prepare/resolution", 8, range(5, 11), help=hint)
    with st.container(horizontal=True):
        hours: dict[str, Any] = {"options": range(24), "format_func": "{:02}:00".format}
        start = kept(st.selectbox, "Night starts", "prepare/dusk", 20, **hours)
        end = kept(st.selectbox, "Night ends", "prepare/dawn", 6, **hours)
        pairs = [f"{DAYS[day - 1]} and {DAYS[day]}" for day in (6, 5, 4)] + ["fri", "sat", "sun"]
        weekend = kept(st.selectbox, "Weekend", "prepare/weekend", pairs[0], pairs, format_func=_day_names)
        hint = "For the geometric mean only: smaller values, such as zeros, are raised to this."
        floor = kept(st.number_input, "Floor", "prepare/floor", value=None, min_value=1e-9, format="%g", help=hint)
    return {
        "metric": metric,
        "min_events_per_day": least,
        "assign": assign,
        "resolution": resolution,
        "night": (start, end),
        "weekend": weekend.split(" and "),
        "floor": floor,
        "where": _filter(users) if users else {},
    }


def _day_names(days: str) -> str:
    return days.title().replace("And", "and")


def _filter(users: Table) -> dict[str, list[str]]:
    with st.container(horizontal=True):
        style = {"index": None, "placeholder": "Everyone", "width": 260}
        column = kept(st.selectbox, "Keep users by", "prepare/where", None, list(users.data.columns), **style)
        if column is None:
            return {}
        values = sorted(users.distinct(column)[1][:2000])
        name = f"prepare/where/{column}"
        still = [value for value in session.draft().choices.get(name, []) if value in values]
        session.draft().choices[name] = still
        chosen = kept(partial(st.multiselect, options=values), "With the values", name, [])
    return {column: chosen} if chosen else {}
