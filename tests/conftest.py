from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Third-party test data, kept beside the checkout because its licences are unconfirmed."""
    if not SHARED.is_dir():
        pytest.skip("the public test data is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """Keep cached fits and stored studies out of the user's own folders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOBMRP_HOME", str(tmp_path_factory.mktemp("home")))
        yield
