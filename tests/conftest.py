import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")
threadpool_limits(1)


@pytest.fixture(scope="session")
def open_demos():
    from posegp import Demonstrations
    from posegp.envs import load_task
    from posegp.planners import Planner

    return Demonstrations.from_paths(Planner(load_task("open")).demonstrations(7, range(100)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("POSEGP_DATA"):
        pytest.skip("POSEGP_DATA does not name a folder of public recordings")
    return Path(os.environ["POSEGP_DATA"])


@pytest.fixture(scope="session")
def cli():
    """Run the real command line. Whatever happens, it must show no traceback."""

    def run(*arguments, code=0, **options):
        line = [sys.executable, "-m", "posegp", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
