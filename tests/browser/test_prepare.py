"""From raw records to corrected maps."""

import io

import pandas as pd

from mobmrp_core.demo.events import simulate_operator

GO_ON = "Correct these cells to the population"


def test_simulated_events_on_real_antennas_reach_corrected_maps(visitor, shared, tmp_path):
    city = shared / "data" / "santiago"
    operator = simulate_operator(pd.read_csv(city / "antennas.csv"), 8000)
    events = operator.events(14)
    events.to_csv(tmp_path / "simulated_calls.csv.gz", index=False)
    operator.users.to_csv(tmp_path / "simulated_users.csv", index=False)

    visitor.open("prepare").upload("events", tmp_path / "simulated_calls.csv.gz")
    assert "Add boundaries" in visitor.text
    visitor.upload("home_areas", city / "distritos.geojson")
    assert "Add the table of antennas" in visitor.text
    visitor.upload("antennas", city / "antennas.csv").upload("users", tmp_path / "simulated_users.csv")
    assert f"From {len(events):,} records" in visitor.text
    assert "of group E" in visitor.text
    cells = pd.read_csv(io.BytesIO(visitor.download("Download the cells")))
    assert list(cells.columns[:7]) == ["area", "subarea", "group", "gender", "month", "day_type", "users"]

    visitor.click(GO_ON).upload("frame", city / "census_frame.csv").click("Fit and see the results")
    visitor.page.get_by_text("For the whole population, the mean radius of gyration").wait_for()
    visitor.go("Maps")
    assert "Simulated data" in visitor.text
    assert "Corrected: the whole population" in visitor.text
    assert visitor.painted(1) > 0.2


def test_the_demo_needs_no_files_and_follows_the_filter(visitor):
    visitor.open("prepare").click("Try simulated records for the demo city")
    assert "Simulated data" in visitor.text
    assert "not a publication" in visitor.text
    assert visitor.painted() > 0.02
    before = visitor.page.locator("h2").first.inner_text()
    visitor.click("Settings: the metric, the activity filter, homes and hexagons").fill("Fewest events a day", 3)
    assert visitor.page.locator("h2").first.inner_text() != before
    visitor.click(GO_ON)
    assert "simulated_frame.csv" in visitor.text
    assert "Fit and see the results" in visitor.text


def test_a_doubtful_date_is_settled_on_the_page(visitor, tmp_path):
    from mobmrp_core.demo.events import BOUNDARIES
    from mobmrp_core.storage import product_file

    path = tmp_path / "calls.csv"
    path.write_text("user,date,lat,lon\na,02/05/2016 22:00,-33.45,-70.65\na,03/05/2016 12:00,-33.44,-70.64\n")
    visitor.open("prepare").upload("events", path).upload("home_areas", product_file(BOUNDARIES))
    assert "may have the day or the month first" in visitor.text
    visitor.click("Columns, dates and time zone").select("Dates", "Day first")
    assert "from 2 May 2016 to 3 May 2016" in visitor.text
    assert "Simulated data" not in visitor.text
