import io

import pandas as pd
import pytest

PASTED = "county\tsurvey\tcv\tmno\n" + "".join(
    f"{name}\t{survey}\t0.1\t{operator}\n"
    for name, survey, operator in [("*North*", 120, 150), ("South", 210, 240), ("East", 330, 420), ("West", 90, 100)]
)


def shares(visitor):
    return pd.read_csv(io.BytesIO(visitor.download("shares.csv")))


def test_the_demo_and_every_tab(visitor):
    visitor.open("trips")
    assert "Simulated data" in visitor.text and "Publish the MX shares" in visitor.text
    assert "Publish the TL shares" in visitor.click("By comuna").text
    assert visitor.click("Map").painted() > 0.1
    assert "Does a straight line hold?" in visitor.click("Tests and weights").text
    visitor.click("Accuracy")
    error = visitor.page.get_by_test_id("stMetricValue").first
    before = float(error.inner_text().rstrip("%"))
    visitor.page.get_by_role("slider").press("ArrowRight")
    visitor.settle()
    assert float(error.inner_text().rstrip("%")) == pytest.approx(before / 2**0.5, rel=0.03)


def test_the_real_pairs(visitor, shared):
    visitor.open("trips").click("Use your own table")
    for name, rows in (("us_months", 12), ("illinois_months", 12), ("santiago_comunas", 45)):
        path = shared / f"data/trips/{name}.csv"
        assert "Simulated data" not in visitor.upload("trips", path).text
        total = pd.read_csv(path)["survey_total"]
        assert len(total) == rows and list(shares(visitor)["survey"]) == pytest.approx(list(total / total.sum()))
    assert visitor.click("Map").painted() > 0.1
    visitor.upload("trip_boundaries", shared / "data/santiago/comunas.geojson")
    assert visitor.painted() > 0.1 and "Not drawn" not in visitor.text


def test_a_pasted_and_edited_table_survives_a_refresh(visitor):
    def paste(text):
        visitor.page.locator("textarea").fill(text)
        return visitor.click("Use the pasted table")

    visitor.open("trips").click("Use your own table")
    assert "row 3, column 'survey': '-210' is negative" in paste(PASTED.replace("210", "-210")).text
    paste(PASTED)
    assert shares(visitor.open("trips"))["domain"][0] == "*North*"

    visitor.click("Edit the table")
    grid = visitor.page.get_by_test_id("stDataFrame").locator("visible=true").last
    grid.click(position={"x": grid.bounding_box()["width"] - 60, "y": 52})
    visitor.settle().page.keyboard.press("Enter")
    visitor.page.locator("#portal input").fill("240")
    visitor.page.keyboard.press("Enter")
    visitor.settle().click("Apply changes").click("Settings").select("Shares to publish", "LP")

    table = shares(visitor.open("trips"))
    assert "Pasted table, edited" in visitor.text
    assert table["operator"][0] == pytest.approx(0.24) and table["estimate"].equals(table["lp"])
    assert "Simulated data" in visitor.click("Back to the example").open("trips").text
