"""From raw call records to the cells that the Data page takes."""

from typing import Any

import streamlit as st

from mobmrp_core.events import findings
from mobmrp_core.inputs.tables import read_table
from mobmrp_core.study.study import SIMULATED_PREFIX
from mobmrp_core.ui import joining, prepare_inputs, prepare_results, session, widgets
from mobmrp_core.ui.prepare_inputs import SIMULATED

head, outcome = st.container(), st.container()
files, choices, rules = prepare_inputs.upload_boxes(), session.draft().choices, session.study().rules
demo = not any(files.values()) and bool(choices.get(SIMULATED))
if demo:
    files = prepare_inputs.simulated_files()
    st.button("Put the simulated records away", on_click=choices.pop, args=[SIMULATED, None], type="tertiary")

if not (files["events"] and files["boundaries"]):
    with head:
        widgets.lead(
            "Prepare",
            "Add boundaries, to put the homes in areas." if files["events"] else "Turn raw call records into cells.",
            "This page finds where each user lives and how far they move, then averages them by place, group and "
            "gender. Those averages are the cells.",
            False,
        )
    if not any(files.values()):
        label = "Try simulated records for the demo city"
        st.button(label, type="primary", icon=":material/science:", on_click=choices.update, args=[{SIMULATED: True}])
    st.page_link("pages/data.py", label="I already have cells", icon=":material/arrow_forward:")
    st.caption("For files too large to upload, or to run on Spark, use the command `mobmrp metrics`.")
    st.stop()

simulated = demo or all(file.name.startswith(SIMULATED_PREFIX) for file in files["events"])
result = None
with joining.errors_in(outcome):
    keywords: dict[str, Any]
    if demo:
        keywords = session.remembered(
            "simulated tables", (), lambda: {kind: read_table(files[kind][0]) for kind in ("antennas", "users")}
        )
    else:
        with st.expander("Columns, dates and time zone"):
            keywords = prepare_inputs.reading(files)
    with st.expander("Settings: the metric, the activity filter, homes and hexagons"):
        keywords = keywords | prepare_inputs.settings(keywords.get("users"))
    with outcome:
        result = prepare_results.compute(files, keywords)

with head:
    if result is None:
        widgets.lead("Prepare", "These records need a correction or a setting.", simulated=simulated)
        st.stop()
    widgets.lead("Prepare", findings.finding(result.funnel), f"{findings.dates(result.days)}.", simulated)
with outcome:
    prepare_results.summary(result, rules)
    prepare_results.hand_over(result, files, simulated, demo)
    prepare_results.funnel(result, simulated)
    prepare_results.homes(result, rules, simulated)
    widgets.section("Files and settings")
