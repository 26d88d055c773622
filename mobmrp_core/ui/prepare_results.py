"""The Prepare page's results, and the step from its cells to the Data page."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

import streamlit as st

from mobmrp_core.demo.events import FRAME
from mobmrp_core.events import findings
from mobmrp_core.events.cells import EventCells, events_to_cells
from mobmrp_core.events.funnel import overall
from mobmrp_core.events.settings import MEANINGS, METRICS
from mobmrp_core.figures import events as figures
from mobmrp_core.formatting import in_unit, number
from mobmrp_core.inputs.files import Upload, as_upload
from mobmrp_core.mrp.disclosure import Rules
from mobmrp_core.publish.tables import csv_bytes
from mobmrp_core.storage import product_file
from mobmrp_core.ui import session, uploads, waiting, widgets
from mobmrp_core.ui.prepare_inputs import Files
from mobmrp_core.ui.text import markdown, message


def compute(files: Files, keywords: dict[str, Any]) -> EventCells:
    def make() -> EventCells:
        with waiting.progress("Finding each user's home and movements…") as progress:
            return events_to_cells(files["events"], boundaries=files["boundaries"][0], progress=progress, **keywords)

    tables = {name: keywords.get(name) for name in ("antennas", "users")}
    choices = repr({name: value for name, value in keywords.items() if name not in tables})
    return session.remembered("cells", (*files["events"], *files["boundaries"], *tables.values(), choices), make)


def summary(result: EventCells, rules: Rules) -> None:
    last, metric, homes = overall(result.funnel).iloc[-1], METRICS[result.metric], result.hexagons
    mean = float("nan") if rules.too_few(last["users"]) else homes["mean"] @ homes["users"] / last["users"]
    tiles = {
        "Records used": (f"{last['records']:,}", "The calls and other events of the users who are kept."),
        "Areas with users": (f"{result.cells['area'].nunique():,}", "The areas in which someone's home lies."),
        "Cells": (
            f"{len(result.cells):,}",
            "A cell is the users who share a place, group, gender, month and day type.",
        ),
        f"Mean {metric.name}": (number(mean, metric.unit), "Among these users, before any correction."),
    }
    for column, (label, (value, hint)) in zip(st.columns(4), tiles.items(), strict=True):
        column.metric(label, value, border=True, help=hint)


def hand_over(result: EventCells, files: Files, simulated: bool, demo: bool) -> None:
    """`demo` says that the events are the demo city's, whose census frame goes along."""
    name = "simulated_event_cells.csv" if simulated else f"{PurePath(files['events'][0].name).stem}_cells.csv"
    with st.container(horizontal=True, vertical_alignment="center"):
        go = st.button("Correct these cells to the population", type="primary", icon=":material/arrow_forward:")
        widgets.download("Download the cells", lambda: csv_bytes(result.cells), "cells.csv", simulated)
        st.caption("The cells are your working file, not a publication: a cell can describe one person.")
    draft = session.draft()
    if (before := draft.files.get("data")) and before[0].name != name:
        st.caption(markdown(f"Going on replaces {before[0].name} and the boundaries on the Data page."))
    if result.notes:
        with st.expander(f"Notes on these records ({len(result.notes)})"):
            st.markdown("\n".join(f"- {message(note)}" for note in result.notes))
    if go:
        frame = as_upload(product_file(FRAME))
        uploads.set_files("data", [Upload(name, csv_bytes(result.cells))])
        uploads.set_files("boundaries", files["boundaries"])
        # Real cells must never be corrected to the simulated frame that an earlier demo left there.
        uploads.set_files("frame", [frame] if demo else [x for x in draft.files.get("frame", []) if x != frame])
        st.switch_page("pages/data.py")


def funnel(result: EventCells, simulated: bool) -> None:
    note = "The correction restores each group's share of the population. It cannot tell how those left out move."
    widgets.section(findings.funnel_finding(result.funnel), note)
    if result.funnel["users_removed"].any():
        widgets.plot(figures.funnel_chart(result.funnel))
    with st.expander("Records and users at each step, by group"):
        titles = {"records": "Records left", "users": "Users left"}
        widgets.table(result.funnel, "funnel", titles=titles, simulated=simulated)


def homes(result: EventCells, rules: Rules, simulated: bool) -> None:
    hexagons = session.remembered("hexagons", (result, rules), lambda: figures.hexagon_map(result, rules))
    hidden = hexagons.places["value"].isna().sum()
    widgets.section(
        f"Users live in {len(hexagons.places):,} hexagons.",
        f"A home is the place with the most night records. {MEANINGS[result.metric]}"
        + f" {hidden:,} hexagons are grey, so that no figure describes fewer than {rules.min_people} people."
        * bool(hidden),
    )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        widgets.show_map(hexagons, "hexagon map", width=620, height=460)
    with right:
        st.markdown("**Does it matter how homes go to areas?**")
        st.caption(
            "A user counts either in the place that holds the home point, or in each place that the home's hexagon "
            f"overlaps. {markdown(findings.agreement_finding(result))}"
        )
        widgets.plot(session.remembered("agreement", (result, rules), lambda: figures.agreement_chart(result, rules)))
    with st.expander("Both methods, place by place"):
        unit = in_unit(METRICS[result.metric].unit)
        titles = {"users_point": "Users by point", "users_h3": "Users by hexagon"}
        titles |= {"mean_point": f"Mean by point{unit}", "mean_h3": f"Mean by hexagon{unit}"}
        table = session.remembered("both methods", (result, rules), lambda: result.published_agreement(rules))
        widgets.table(table, "assignment_methods", titles=titles, simulated=simulated)
