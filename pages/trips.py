"""Shares of trips by month or area, from a travel survey and an operator's counts."""

import streamlit as st

from mobmrp_core.errors import InputError
from mobmrp_core.ui import session, trips_input, trips_views, widgets
from mobmrp_core.ui.text import message

head, controls = st.container(), st.container(horizontal=True, vertical_alignment="bottom", gap="medium")
try:
    trips_input.own_table()
except InputError as error:
    with head:
        widgets.lead("Trip shares", "This table cannot be used yet.", simulated=False)
        st.error(message(error), icon=":material/error:")
    st.stop()

with controls:
    result = trips_input.current()
    periods = list(result.periods)
    period = periods[-1]
    if len(periods) > 1:
        period = st.selectbox("Period", periods, len(periods) - 1, width=130, key=f"trip period {periods}")
    trips_input.settings(result)

with head:
    rows, advice = result.trips.rows, result.recommendation
    about = [
        session.study().trip_settings.get("source", "Simulated example" * result.simulated),
        f"{rows['domain'].nunique():,} {result.noun}s",
        f"{periods[0]} to {periods[-1]}" if len(periods) > 1 else period,
    ]
    widgets.lead("Trip shares", advice.headline, " · ".join(str(part) for part in about if part), result.simulated)
trips_input.notes(result)

views = {
    "Shares": trips_views.shares,
    "Map": trips_views.maps,
    "Tests and weights": trips_views.evidence,
    "Accuracy": trips_views.accuracy,
    "Edit the table": lambda result, _: trips_input.editor(result),
}
if result.trips.over_time:
    del views["Map"]
for tab, view in zip(st.tabs(list(views), key="trip tab", on_change="rerun"), views.values(), strict=True):
    if tab.open:
        with tab:
            view(result, period)
