import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from mobmrp_core.demo import santiago
from mobmrp_core.demo.study import demo_study, errors_against_truth, true_values
from mobmrp_core.storage import product_file


@pytest.fixture(scope="module")
def study():
    return demo_study()


def test_the_generator_makes_the_files_that_ship():
    tables = santiago.simulate(gpd.read_file(product_file("data/comunas.geojson")))
    for name in ("cells", "frame"):
        pd.testing.assert_frame_equal(
            tables[name], pd.read_csv(product_file(f"data/simulated_{name}.csv")), check_dtype=False
        )


def test_the_demo_has_the_paper_s_scale_shares_and_effects(study):
    table, cells = study.result.estimates, study.inputs.cells
    groups = table.query("level == 'group'")
    assert (len(study.inputs.shapes["area"]), cells["area"].nunique(), cells["subarea"].nunique()) == (52, 47, 329)
    assert cells["users"].sum() == pytest.approx(118_400, rel=0.01)
    np.testing.assert_allclose(groups["population"] / 6_217_025, [0.311, 0.157, 0.250, 0.236, 0.046], atol=1e-4)
    np.testing.assert_allclose(groups["users"] / groups["users"].sum(), [0.144, 0.231, 0.267, 0.300, 0.057], atol=0.01)
    np.testing.assert_allclose(study.result.effects["mean"][:4], [0.175, 0.188, 0.129, -0.135], atol=0.05)


def test_the_correction_finds_the_known_truth(study):
    rows = study.result.estimates.merge(true_values(study.truth, study.result))
    assert rows["truth"].between(rows["lower"], rows["upper"]).mean() > 0.88
    errors = errors_against_truth(study.truth, study.comparable)
    assert (errors["Full MRP"] < errors["Naive"]).all()
