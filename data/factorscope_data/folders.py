"""Where factorscope keeps things."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """Runs, searches, preferences and the user's own ratings."""
    return _chosen() or platformdirs.user_data_path("factorscope", appauthor=False)


def downloads() -> Path:
    return (_chosen() or platformdirs.user_cache_path("factorscope", appauthor=False)) / "datasets"


def _chosen() -> Path | None:
    folder = os.environ.get("FACTORSCOPE_HOME")
    return Path(folder).expanduser() if folder else None
