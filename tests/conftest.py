import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of outside reference data, which is read in place."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture
def command(tmp_path):
    """Runs lsqsym as a process in a scratch folder."""

    def run(*arguments, **options):
        words = [sys.executable, "-m", "lsqsym", *map(str, arguments)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8", **options)

    return run


@pytest.fixture(scope="session")
def faults():
    return {case["name"]: case for case in json.loads((ROOT / "tests/cases/faults.json").read_text("utf-8"))}


@pytest.fixture(params=["csv", "parquet", "xlsx"])
def saved(request, tmp_path):
    """Saves a pandas frame, in each kind of file."""

    def save(frame):
        path = tmp_path / f"data.{request.param}"
        getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return path

    return save
