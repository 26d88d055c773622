"""The trips page's table and settings: uploaded, pasted, edited or simulated, and kept in the study."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from mobmrp_core.demo.trips import DEMOS, by_month
from mobmrp_core.inputs.files import Upload
from mobmrp_core.inputs.tables import read_table
from mobmrp_core.publish.tables import csv_bytes
from mobmrp_core.trips.estimators import COMBINED, NAMES
from mobmrp_core.trips.fay_herriot import METHODS
from mobmrp_core.trips.roles import ROLES
from mobmrp_core.trips.settings import PLUG_INS
from mobmrp_core.trips.shares import TripShares, saved_trip_shares
from mobmrp_core.trips.table import NUMBERS, Trips, read_trips
from mobmrp_core.trips.uncertainty import CV_UNITS
from mobmrp_core.ui import session, uploads, widgets
from mobmrp_core.ui.binding import bound, kept
from mobmrp_core.ui.text import message

SLOT = "trips"
# Settings that describe the table, and so go when it does.
OF_THE_TABLE = ("source", "notes", "over_time", "simulated", "respondents")


def _store(table: pd.DataFrame | None, **about: Any) -> None:
    others = {name: value for name, value in session.study().trip_settings.items() if name not in OF_THE_TABLE}
    session.update(trips=table, trip_settings=others | about)


def _use(trips: Trips, source: str, **about: Any) -> None:
    _store(trips.rows, source=source, notes=list(trips.notes), over_time=trips.over_time, **about)


def _back_to_demo() -> None:
    uploads.set_files(SLOT, [])
    uploads.set_files("trip_boundaries", [])
    _store(None)


def _take_paste() -> None:
    if (text := st.session_state["pasted trips"]).strip():
        uploads.set_files(SLOT, [Upload("Pasted table", text.encode())])


def own_table() -> None:
    """The upload and paste boxes. They fold away once a new file has been read, so that its result is in view."""
    in_use = session.study().trip_settings.get("source")
    label = "Change the table or its columns" if in_use else "Use your own table"
    with st.expander(label, icon=":material/upload_file:", key=f"own trips {in_use}"):
        _take_table()
    if session.study().trip_settings.get("source") != in_use:
        st.rerun()


def _take_table() -> None:
    """A table that reads well goes into the study."""
    left, right = st.columns(2, gap="medium")
    with left:
        files = uploads.uploads(SLOT, "**Upload a table**", "CSV, Excel or Parquet.")
        st.caption(
            "One row for each month or area, with the survey's trips, their uncertainty (standard "
            "error, variance, CV or interval) and the operator's trips. Add a year column for several periods."
        )
        widgets.download(
            "Example table", lambda: csv_bytes(by_month().drop(columns="name")), "trips.csv", True, type="tertiary"
        )
    with right, st.form("paste trips", clear_on_submit=True, border=False):
        st.text_area("**Or paste it** from a spreadsheet, with its header", key="pasted trips", height=105)
        st.form_submit_button("Use the pasted table", on_click=_take_paste)
    if not files:
        return

    upload, name = files[0], f"{SLOT}/{files[0].name}/"
    table = uploads.table_of(SLOT, upload)
    columns = uploads.role_pickers(SLOT, upload, table, ROLES)
    with st.container(horizontal=True):
        auto: dict[str, Any] = {"width": 165, "placeholder": "Automatic", "index": None}
        cv_unit = kept(st.selectbox, "CV given as", name + "cv", None, list(CV_UNITS), **auto)
        levels, shown = [0.8, 0.9, 0.94, 0.95, 0.99], "{:.0%}".format
        level = kept(st.selectbox, "Interval given at", name + "level", None, levels, format_func=shown, **auto)
    # Read again only when the file or a choice about it changes, so that later edits are not overwritten.
    reading, choices = repr((table.digest, table.options, columns, cv_unit, level)), session.draft().choices
    if choices.get(name + "in use") != reading:
        _use(read_trips(table, columns, None, level, cv_unit), upload.name)
        choices[name + "in use"] = reading


def current() -> TripShares:
    """The visitor's result, or the simulated demo's. It draws the control that goes between them."""
    study = session.study()
    if study.trips is None:
        demo = widgets.choice("Simulated example", list(DEMOS), "trips demo", str)
        settings = {**study.trip_settings, "simulated": True, "demo": demo}
        return session.remembered("trip demo", repr(settings), lambda: saved_trip_shares(DEMOS[demo](), settings))
    st.button("Back to the example", icon=":material/undo:", on_click=_back_to_demo, help="Removes your table.")
    table, settings = study.trips, study.trip_settings
    # The table is kept beside its result, so that its id cannot be reused.
    key = (id(table), repr(settings))
    return session.remembered("trip shares", key, lambda: (saved_trip_shares(table, settings), table))[0]


def editor(result: TripShares) -> None:
    rows = result.trips.rows
    config: dict[str, Any] = {column: st.column_config.TextColumn(column) for column in rows}
    config |= {column: st.column_config.NumberColumn(column, format="localized") for column in NUMBERS}
    with st.form("edit trips", border=False):
        st.caption("Change a cell, add or delete rows, or paste a block of cells. Then apply the changes.")
        key = f"trips editor {pd.util.hash_pandas_object(rows).sum()}"
        edited = st.data_editor(rows, num_rows="dynamic", hide_index=True, column_config=config, key=key)
        applied = st.form_submit_button("Apply changes", type="primary")
    if applied:
        table = read_table(edited.reset_index(drop=True), name="The edited table")
        filled = edited.notna().any(axis=1).to_numpy()
        trips = read_trips(table.take(filled) if filled.any() else table)
        source = str(session.study().trip_settings.get("source", "Simulated example")).removesuffix(", edited")
        trips = replace(trips, over_time=result.trips.over_time)
        _use(trips, f"{source}, edited", simulated=result.simulated, respondents=result.settings.respondents)
        st.rerun()


def _setting(widget: Any, label: str, name: str, now: Any, **style: Any) -> None:
    def store(value: Any) -> None:
        session.update(trip_settings={**session.study().trip_settings, name: value})

    bound(widget, label, f"trips {name}", now, store, **style)


def settings(result: TripShares) -> None:
    now, box = result.settings, st.selectbox
    with st.popover("Settings", icon=":material/tune:"):
        hint = f"The recommended one is {NAMES[result.recommended]}."
        style: dict[str, Any] = {"index": None, "placeholder": "As recommended", "help": hint}
        _setting(box, "Shares to publish", "publish", now.publish, options=COMBINED, format_func=NAMES.get, **style)
        hint = "The survey's size in one period. With it, the gain is also given in people."
        style = {"min_value": 1, "max_value": 10**9, "value": None, "step": 100, "help": hint}
        _setting(st.number_input, "Survey respondents", "respondents", now.respondents, **style)
        levels = sorted({0.8, 0.9, 0.94, 0.95, 0.99, now.interval})
        _setting(
            box, "Interval", "interval", now.interval, options=levels, format_func=lambda level: f"{100 * level:g}%"
        )
        names = {"moment": "Moments (the usual)", "reml": "REML (slower)"}
        hint = "How LP estimates the true scatter of the domains about its line."
        _setting(box, "Variance method", "method", now.method, options=METHODS, format_func=names.get, help=hint)
        hint = "The shares that the accuracy simulation takes for the truth."
        _setting(box, "Assumed truth", "plug_in", now.plug_in, options=PLUG_INS, format_func=NAMES.get, help=hint)
        counts = sorted({1000, 10_000, 100_000, now.replicates})
        _setting(box, "Simulated surveys", "replicates", now.replicates, options=counts, format_func="{:,}".format)
        if session.study().trips is not None:
            names_of = {True: "Times, as lines", False: "Areas, as dots"}
            _setting(
                box,
                "The domains are",
                "over_time",
                result.trips.over_time,
                options=[True, False],
                format_func=names_of.get,
            )


def notes(result: TripShares) -> None:
    if result.notes:
        st.info("  \n".join(map(message, result.notes)), icon=":material/info:")
