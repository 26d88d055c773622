"""The Publish page's parts."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import streamlit as st

from mobmrp_core.checks.validation import quick_checks
from mobmrp_core.errors import InputError
from mobmrp_core.figures.maps import mapped_levels
from mobmrp_core.inputs.files import Upload
from mobmrp_core.mrp.disclosure import Rules
from mobmrp_core.publish.contents import Contents
from mobmrp_core.publish.geo import geojson_bytes, geopackage_bytes
from mobmrp_core.publish.report import report_html
from mobmrp_core.publish.tables import workbook_bytes
from mobmrp_core.study.file import open_study, study_bytes
from mobmrp_core.study.store import keep_days
from mobmrp_core.study.study import Study
from mobmrp_core.ui import checking, session, widgets
from mobmrp_core.ui.text import markdown
from mobmrp_core.whatif.outcome import what_if


def downloads(study: Study) -> None:
    """Each file is made on the click, from the checks and outcomes that the visitor already has."""
    result = study.result
    checked = session.recalled("validation", result)
    outcomes = {scenario: session.recalled("outcome", (result, scenario)) for scenario in study.scenarios}

    def contents() -> Contents:
        return Contents(study, checked or quick_checks(result), lambda each: outcomes[each] or what_if(result, each))

    first, second, third = (column.container(border=True, height="stretch") for column in st.columns(3))
    with first:
        widgets.section(
            "Report", "Findings, maps, checks, scenarios and method. One file that opens offline and prints."
        )
        widgets.download("Download the report", lambda: report_html(contents()).encode(), "report.html", type="primary")
    with second:
        widgets.section("Workbook", "Every table, a sheet each, with the settings needed to reproduce them.")
        widgets.download("Download for Excel", lambda: workbook_bytes(contents().tables), "results.xlsx")
    with third:
        levels = mapped_levels(result.inputs)
        widgets.section(
            "Map files", "The estimates on their boundaries, for a GIS." if levels else "These need boundaries."
        )
        with st.container(horizontal=True, gap="xsmall"):
            for level in levels:
                for name, suffix, content in (
                    ("GeoPackage", "gpkg", geopackage_bytes),
                    ("GeoJSON", "geojson", geojson_bytes),
                ):
                    widgets.download(
                        f"{level.capitalize()} {name}", partial(content, result, level), f"{level}_estimates.{suffix}"
                    )
    if not checked:
        with st.container(horizontal=True, vertical_alignment="center"):
            checking.offer_all_checks(result, "secondary")
            st.caption("The report has the three quick checks. Run the rest to include them.")


def settings(study: Study) -> None:
    with st.form("publishing settings", border=False):
        title = st.text_input("Title of the report", study.title, max_chars=200)
        with st.container(horizontal=True):
            people = st.number_input("Withhold figures on fewer people than", 0, None, study.rules.min_people)
            low = st.number_input("Imprecise above a CV of (%)", 0.0, None, 100 * study.rules.imprecise_cv, 1.0, "%g")
            high = st.number_input(
                "Very imprecise above (%)", 0.0, None, 100 * study.rules.very_imprecise_cv, 1.0, "%g"
            )
        if st.form_submit_button("Apply"):
            session.set_study(replace(study, title=title or study.title, rules=Rules(people, low / 100, high / 100)))
            st.rerun()


def study_download(study: Study) -> None:
    widgets.download("Download the study (confidential working copy)", lambda: study_bytes(study), "study.mobmrp")


def study_upload() -> None:
    with st.container(key="upload_study"):
        file = st.file_uploader("Open a saved study")
        chosen = file and st.button(markdown(f"Open {file.name} in place of this study"), type="primary")
    if file and chosen:
        try:
            session.set_study(open_study(Upload(file.name, file.getvalue())))
        except InputError as error:
            st.error(markdown(error), icon=":material/error:")
        else:
            st.switch_page("pages/overview.py")


def stored_work() -> None:
    widgets.section(
        "What this server keeps",
        "Your study and uploads are stored on the computer that runs this app, so that a refresh or restart loses "
        f"nothing. Only this browser can open them. They are deleted {keep_days():g} days after your last visit.",
    )
    with st.popover("Delete my stored work", icon=":material/delete:"):
        if st.button("Yes, delete it and go back to the start", type="primary"):
            session.forget()
            st.switch_page("pages/overview.py")
