"""Choose a model and a target, fit it, and see its effects."""

import streamlit as st

from mobmrp_core.checks.chains import chain_verdict
from mobmrp_core.checks.cross_validation import recommend
from mobmrp_core.figures import comparison, wording
from mobmrp_core.mrp.model import MODELS, Model, usable_models
from mobmrp_core.ui import builder, session, waiting, widgets, worker
from mobmrp_core.ui.text import markdown

MODEL_NOTES = {
    "full": "Corrects for who the users are and where they live.",
    "geography": "Corrects for where they live. Needs no group or gender from the operator.",
    "spatial": "Also lets each area learn from its neighbours and its position. Best with few users.",
}
TARGET_NOTES = {
    "mean": ("The average", "The total over the number of people. Zeros are ordinary values."),
    "geometric": (
        "The geometric mean",
        "A typical person's value, lower than the average. It cannot take zeros.",
    ),
}

study = session.study()
inputs, shown = study.inputs, study.model
if shown:
    widgets.lead("Model", wording.effects_finding(study.result), wording.context(study.result))
else:
    widgets.lead("Model", "Choose a model and fit it.")

left, right = st.columns([2, 3], gap="large")
with left:
    names = usable_models(inputs)
    name = st.radio(
        "**What to correct for**",
        names,
        names.index(shown.name) if shown and shown.name in names else 0,
        MODELS.get,
        captions=[MODEL_NOTES[name] for name in names],
    )
    targets = [target for target in TARGET_NOTES if target == "geometric" or "mean" in inputs.cells]
    target = st.radio(
        "**What to estimate**",
        targets,
        targets.index(shown.target) if shown else 0,
        lambda target: TARGET_NOTES[target][0],
        captions=[TARGET_NOTES[target][1] for target in targets],
    )
    model = builder.customise(inputs, Model(name, target), shown)
    if st.button("Fit the model", type="primary", icon=":material/play_arrow:"):
        waiting.fit_into(study, model)
        st.rerun()
    advice = st.container()
    if shown:
        st.success(markdown(chain_verdict(study.result).text), icon=":material/check:")
        st.page_link("pages/maps.py", label="See the maps", icon=":material/arrow_forward:")

with right:
    if shown and len(study.result.effects):
        widgets.section(
            "Effects", "Within one area. Thick bars hold half the probability, thin ones the chosen interval."
        )
        widgets.plot(comparison.effects(study.result))
        with st.expander("Effects as a table, on the log scale"):
            widgets.table(study.result.effects, "effects")

# Last, so that the rest of the page does not wait for it.
with advice, st.spinner("Finding which model suits this data…"):
    judged = shown.target if shown else targets[0]
    recommended = session.remembered("recommendation", (inputs, judged), lambda: recommend(inputs, judged))
    if recommended:
        st.info(markdown(recommended.verdict.text), icon=":material/lightbulb:")
worker.warm_up()
