"""Upload the operator's data, the census frame and the boundaries, and see how they join."""

from functools import partial

import streamlit as st

from mobmrp_core.inputs.load import load_inputs
from mobmrp_core.inputs.roles import DATA_ROLES, FRAME_ROLES
from mobmrp_core.inputs.templates import templates
from mobmrp_core.study.study import SIMULATED_PREFIX
from mobmrp_core.ui import joining, session, uploads, widgets, worker
from mobmrp_core.ui.text import markdown

study = session.study()
head = st.container()
first, second, third = st.columns(3)
with first:
    data = uploads.uploads("data", "**1. Operator data**", "Cells, or one row a user. CSV, Excel or Parquet.")
with second:
    hint = "People by area, and by group and gender if you have them: one table, or its parts as several files."
    frames = uploads.uploads("frame", "**2. Census frame**", hint, several=True)
with third:
    hint = "GeoJSON, GeoPackage, GeoParquet or a zipped shapefile, of areas or subareas."
    boundaries = uploads.uploads("boundaries", "**3. Boundaries**, for maps", hint)

if data or frames:
    worker.warm_up()
with st.expander("Templates: what the files look like"):
    for template in templates().values():
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.download(
                markdown(template.file_name),
                template.content,
                template.file_name,
                False,
                width=220,
            )
            st.caption(f"{template.description} Columns: {markdown(', '.join(template.table.columns))}.")

if not (data and frames):
    with head:
        missing = (
            "the census frame"
            if data
            else "the operator's data"
            if frames
            else "the operator's data and a census frame"
        )
        widgets.lead(
            "Data",
            f"Upload {missing}.",
            "Your files go no further than the computer that runs this app.",
            False,
        )
    widgets.section(f"In use now: {study.title}")
    joining.summary(study.inputs)
    joining.join_report(study.inputs, study.rules)
    st.stop()

outcome = st.container()
tables = []
mappings: list[dict[str, str | None]] = []
widgets.section("Columns", "These are guesses from the names. Correct any that are wrong.")
files = [("data", data[0], DATA_ROLES), *(("frame", upload, FRAME_ROLES) for upload in frames)]
for slot, upload, roles in files:
    with st.container(border=True):
        st.markdown(f"**{markdown(upload.name)}**")
        with joining.errors_in(outcome):
            tables.append(uploads.table_of(slot, upload))
            mappings.append(uploads.role_pickers(slot, upload, tables[-1], roles, mappings[:1]))
            uploads.preview(tables[-1])
inputs = None
if len(tables) == len(files):
    settings = joining.settings(tables[1:])
    settings.update(columns=mappings[0], frame_columns=mappings[1:])
    with joining.errors_in(outcome):
        load = partial(load_inputs, tables[0], tables[1:], *boundaries, **settings)
        inputs = session.remembered("inputs", (*tables, *boundaries, repr(settings)), load)

with head:
    if inputs is None:
        widgets.lead("Data", "These files need a correction or a setting.", simulated=False)
        st.stop()
    note = "Check the notes and columns below, then fit a model."
    widgets.lead("Data", joining.finding(inputs), note, data[0].name.startswith(SIMULATED_PREFIX))
with outcome:
    joining.summary(inputs)
    joining.label_matcher(inputs)
    joining.use_button(inputs)
    joining.join_report(inputs, study.rules)
