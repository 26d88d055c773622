import json
from pathlib import Path

import pandas as pd
import pytest

# Invented inputs, with the results of the MNO-MINDS project's R functions.
REFERENCE = json.loads(Path(__file__).with_name("trip_shares.json").read_text())


def reference_table(case):
    columns = {name: values for name, values in REFERENCE[case].items() if name != "expected"}
    return pd.DataFrame({"domain": [f"d{i}" for i in range(len(columns["survey_se"]))]} | columns)


@pytest.fixture(params=REFERENCE)
def case(request):
    return reference_table(request.param), REFERENCE[request.param]["expected"]


@pytest.fixture
def counties():
    return reference_table("counties")


@pytest.fixture
def small():
    """The OLS line is y = x, with residuals 2, -2, -2 and 2."""
    return pd.DataFrame(
        {"domain": list("abcd"), "survey_total": [12, 18, 28, 42], "survey_se": 1.0, "operator_total": [10, 20, 30, 40]}
    )
