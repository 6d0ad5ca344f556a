import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real cohorts that docs/data.md describes."""
    if not os.environ.get("ENDOTRACE_DATA"):
        pytest.skip("ENDOTRACE_DATA does not name a folder of real data")
    return Path(os.environ["ENDOTRACE_DATA"])
