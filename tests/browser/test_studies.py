import copy
import io
import os
import signal
import subprocess

import pandas as pd
import pytest

import mobmrp_core as mm
from tests.browser.harness import Server
from tests.browser.test_main_job import upload, write
from tests.towns import town


def workbook(visitor):
    return pd.read_excel(io.BytesIO(visitor.go("Publish").download("Download for Excel")), None, engine="calamine")


def assert_same(first, second):
    assert list(first) == list(second)
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name], obj=name)


def test_a_study_outlives_a_refresh_a_restart_and_a_move_to_another_browser(new_visitor, chromium, shared, tmp_path):
    with Server() as server:
        analyst = new_visitor(server)
        upload(analyst, shared / "data/santiago", ("survey_cells.csv", "census_frame.csv", "distritos.geojson"))
        analyst.click("Fit and see the results").go("What if").fill("Name", "Richer").fill("ABC1 (%)", 30)
        assert "Under “Richer”" in analyst.click("Run the scenario").text and analyst.painted() > 0.05
        assert "flips if" in analyst.click("New scenario…").click("Hidden selection").click("Run the scenario").text
        before = workbook(analyst)
        assert {"scenario_1", "scenario_2"} < set(before)
        assert_same(before, workbook(analyst.open()))
    with server:
        assert_same(before, workbook(analyst.open()))
        assert "survey_cells.csv" in analyst.go("Data").text
        (tmp_path / "study.mobmrp").write_bytes(analyst.go("Publish").download("Download the study"))

        colleague = new_visitor(server)
        assert "Simulated data" in colleague.open().text and "survey_cells" not in colleague.go("Data").text
        colleague.go("Publish").upload("study", tmp_path / "study.mobmrp").click(
            "Open study.mobmrp in place of this study"
        )
        assert_same(before, workbook(colleague))
        (tmp_path / "report.html").write_bytes(colleague.download("Download the report"))

        analyst.click("Delete my stored work").click("Yes, delete it and go back to the start")
        assert "Simulated data" in analyst.open().text and "survey_cells" not in analyst.go("Data").text

    page, requests = chromium.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    page.locator(".chart .barlayer path").first.wait_for()
    assert page.locator("figure > svg path").count() > 4 * 451 and "Richer" in page.inner_text("body")
    assert page.locator(".chart:has(.main-svg)").count() == page.locator(".chart").count() >= 5
    assert len(requests) == 1
    page.context.close()

    with Server(tmp_path / "study.mobmrp") as server:
        assert_same(before, workbook(new_visitor(server).open()))


def test_ten_visitors_fitting_at_once_each_get_their_own_numbers(new_visitor, tmp_path):
    crowd = []
    for number in range(10):
        city = town(seed=100 + number)
        city.cells["mean"] *= 1 + number
        (folder := tmp_path / str(number)).mkdir()
        crowd.append((upload(new_visitor(), write(city, folder), ("cells.csv", "frame.csv")), folder))
    for visitor, _ in crowd:
        visitor.page.get_by_role("button", name="Fit and see the results").dispatch_event("click")
    for visitor, _ in crowd:
        visitor.page.get_by_text("For the whole population").wait_for()
    for visitor, folder in crowd:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MOBMRP_CACHE_MB", "0")
            expected = mm.estimate(folder / "cells.csv", folder / "frame.csv").estimates.query("level == 'area'")
        shown = pd.read_csv(io.BytesIO(visitor.go("Maps").download("Download CSV")))
        assert shown["estimate"].tolist() == pytest.approx(expected["estimate"].tolist(), rel=1e-6)


def test_a_fit_is_cancelled_and_a_killed_worker_is_replaced(new_visitor):
    with Server(env=os.environ | {"MOBMRP_CACHE_MB": "0"}) as server:
        visitor = new_visitor(server).open("model").click("Spatial MRP")
        visitor.page.get_by_role("button", name="Fit the model").click()
        visitor.page.get_by_role("button", name="Cancel").click()
        assert "Spatial MRP ·" not in visitor.settle().text
        assert "Geography-only MRP ·" in visitor.click("Geography-only MRP").click("Fit the model").text

        workers = subprocess.check_output(["pgrep", "-P", str(server.process.pid), "-f", "popen_loky"]).split()
        os.kill(int(*workers), signal.SIGKILL)
        assert "Full MRP ·" in visitor.click("Full MRP").click("Fit the model").text


def test_a_home_that_cannot_be_written_leaves_the_app_working(new_visitor, tmp_path):
    (tmp_path / "file").touch()
    with Server(env=os.environ | {"MOBMRP_HOME": str(tmp_path / "file" / "home")}) as server:
        visitor = new_visitor(server).open().go("Maps")
        assert "cannot be stored" in visitor.page.get_by_test_id("stSidebar").inner_text() and visitor.painted() > 0.3


def test_a_second_tab_does_not_undo_the_work_of_the_first(new_visitor):
    with Server() as server:
        first = new_visitor(server).open("what_if")
        second = copy.copy(first)
        second.page = first.page.context.new_page()
        second.open("publish").click("Title, disclosure control and precision flags")
        first.click("Hidden selection").fill("Name", "From the first tab").click("Run the scenario")
        second.fill("Title of the report", "From the second tab").click("Apply")
    with server:
        assert "From the first tab" in first.open("what_if").text
        assert "From the second tab" in first.go("Data").text
