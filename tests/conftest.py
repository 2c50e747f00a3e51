import pytest
from hypothesis import HealthCheck, settings

import factorscope as fs
from tests.benchmarks.synthetic import generate
from tests.real_data import FOLDER

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own runs, or another test's."""
    monkeypatch.setenv("FACTORSCOPE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real_data():
    if not FOLDER.is_dir():
        pytest.skip("set FACTORSCOPE_TEST_DATA to a folder with the real data sets")
    return FOLDER


@pytest.fixture(scope="session")
def demo():
    return fs.load("demo")


@pytest.fixture(scope="session")
def demo_split(demo):
    return fs.Split.of(demo)


@pytest.fixture(scope="session")
def frame():
    """6,000 generated ratings of 150 users and 120 items."""
    return generate(6_000, 150, 120, user_tail=0.5)


@pytest.fixture(scope="session")
def small(frame):
    return fs.Split.of(fs.load(frame))
