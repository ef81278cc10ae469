"""Settings that every test shares."""

import os
from pathlib import Path

from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Ranks and commands that tests start must run this checkout, whatever is installed.
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
