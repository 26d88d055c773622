"""What surrounds every page: the view controls, clear errors, and saving."""

from __future__ import annotations

from pathlib import Path

import streamlit as st

from mobmrp_core.errors import MobmrpError
from mobmrp_core.ui import session
from mobmrp_core.ui.text import markdown, message
from mobmrp_core.ui.view import view_controls

ICON, LOGO = (str(Path(__file__).with_name(name)) for name in ("icon.svg", "logo.svg"))


def run(page: st.Page, with_view: bool) -> None:
    st.html(Path(__file__).with_name("style.css"))
    workspace = session.workspace()
    if workspace.problem:
        st.sidebar.warning(markdown(f"{workspace.problem} Download the study from the Publish page."))
    try:
        if with_view:
            view_controls()
        page.run()
    except MobmrpError as error:
        st.error(message(error), icon=":material/error:")
    finally:
        workspace.save()
