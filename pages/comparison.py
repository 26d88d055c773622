"""Naive, geography-only and full MRP side by side, and what the correction is made of."""

import streamlit as st

from mobmrp_core.demo.study import true_values
from mobmrp_core.errors import MobmrpError
from mobmrp_core.figures import comparison, whatif, wording
from mobmrp_core.inputs.checked import PERIOD_KEYS
from mobmrp_core.mrp.changes import period_changes
from mobmrp_core.mrp.comparison import side_by_side
from mobmrp_core.mrp.model import MODELS, Model, usable_models
from mobmrp_core.ui import session, waiting, widgets
from mobmrp_core.ui.text import message

result = widgets.require_result()
widgets.lead("Comparison", wording.decomposition_finding(result), wording.context(result))
fitted = {other.model.name for other in session.study().comparable if not other.model.customised}
for name in sorted(set(usable_models(result.inputs)) - fitted - {"spatial"}):
    try:
        waiting.fit_into(session.study(), Model(name, result.target, result.model.seed), show=False)
    except MobmrpError as error:
        st.caption(f"{MODELS[name]} is left out. {message(error)}")
study = session.study()
results, unit = study.comparable, result.inputs.metric.unit

left, right = st.columns(2, gap="large")
with left:
    widgets.section("From naive to corrected", "The steps add up exactly.")
    widgets.plot(comparison.waterfall(result))
    with st.expander("The steps as a table"):
        widgets.table(result.decomposition, "decomposition", hide=["step"], titles={"label": "Step"})
with right:
    widgets.section("Area by area", "Larger dots have more users. Dots off the line were corrected most.")
    widgets.plot(comparison.naive_against_corrected(result, "area"))

widgets.section("The estimators side by side", "Geography-only MRP needs no group or gender from the operator.")
levels = list(result.published["level"].unique()[1:])
level = widgets.choice("By", levels, "comparison level")
order = result.published.query("level in ['overall', @level]")
if level in ("area", "subarea"):
    order = order.nlargest(61, "population").sort_values("estimate", ascending=False)
tables = [order[["level", "key"]].merge(other.published) for other in results]
reveal = study.truth is not None and st.toggle("Show the simulated truth", key="truth", persist_state="session")
widgets.plot(comparison.estimators(results, tables, true_values(study.truth, result) if reveal else None))
table = side_by_side([result, *(other for other in results if other is not result)]).query(
    "level in ['overall', @level]"
)
if len(table) > len(order):
    st.caption("The chart has the 60 most populous. The table has all.")
widgets.table(table, f"comparison_by_{level}", hide=["level", "key"], unit=unit)

if periods := [key for key in PERIOD_KEYS if key in result.inputs.cells and result.inputs.cells[key].nunique() > 1]:
    widgets.section(
        "From period to period", "All change by the same percentage, unless the model crosses them with time."
    )
    with st.container(horizontal=True, gap="medium"):
        by = widgets.choice("Across", periods, "changes across", wording.column_title)
        # A subarea changes as its area does, unless the model has a term for it.
        changing = [level for level in levels if level != "subarea" or level in result.fit.factors]
        level = widgets.choice("For each", changing, "changes level")
    changes = session.remembered("changes", (result, by, level), lambda: period_changes(result, by, level))
    largest = result.published.query("level == @level").nlargest(6, "population")["key"]
    left, right = st.columns([2, 3], gap="large")
    with left:
        widgets.plot(whatif.over_periods(result, changes[changes["key"].isin(largest)]))
    with right:
        widgets.table(
            changes,
            f"changes_by_{level}",
            hide=["level", "key", "baseline"],
            titles={"difference": "Change"},
            unit=unit,
        )
