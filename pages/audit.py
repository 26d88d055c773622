"""Who is missing from the operator's data."""

import streamlit as st

from mobmrp_core.checks.audit import audit
from mobmrp_core.figures import checks, maps, wording
from mobmrp_core.ui import checking, session, widgets

result = widgets.require_result()
found = session.remembered("audit", result, lambda: audit(result))
widgets.lead("Who is missing", found.verdicts[0].text, wording.context(result))
shares = ["sample_share", "census_share", "penetration"]
places = [level for level in ("area", "subarea") if level in set(found.composition["level"])]

left, right = st.columns(2, gap="large")
with left:
    widgets.section("Users against the census")
    widgets.plot(checks.composition(found))
with right:
    widgets.section("Penetration", "Users as a share of residents. People seen in several periods count once.")
    kinds = found.composition.query("level in ['overall', 'group', 'gender']")
    widgets.table(kinds, "composition", hide=["level", "key", "flag"], percents=shares)

level = widgets.choice("Places", places, "audit level")
left, right = st.columns(2, gap="large")
with left:
    if level in maps.mapped_levels(result.inputs):
        widgets.show_map(checks.penetration_map(result, found, level), "penetration", height=380)
    with st.expander("Penetration by place, as a table"):
        widgets.table(found.composition.query("level == @level"), "penetration", hide=["level"], percents=shares)
with right:
    if len(mix := found.mix_by_place.query("level == @level")):
        st.markdown("**Each group's share, place by place**")
        widgets.plot(checks.mix_scatter(mix))
        withheld = mix["sample_share"].isna().sum()
        st.caption(f"Under the line, the group is short of users. {withheld:,} of {len(mix):,} dots are confidential.")

left, right = st.columns(2, gap="large")
with left:
    advice = found.verdicts[1]
    widgets.section(advice.title)
    checking.show_verdict(advice, titled=False)
    if fitted := found.regression:
        st.caption(
            f"Log penetration on the groups' shares, over {fitted.places:,} {fitted.level}s ({fitted.left_out:,} more "
            f"have no users): R² = {fitted.r_squared:.2f}, F = {fitted.f:.1f}, p = {fitted.p:.2g}."
        )
        widgets.table(fitted.coefficients, "coverage_regression")
with right:
    if len(found.distribution):
        widgets.section("Why it matters: people move differently", "Boxes hold half of the users, and whiskers 80%.")
        widgets.plot(checks.distribution(result, found))
