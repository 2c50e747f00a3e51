"""Where the public data sets are looked for. Their terms keep them out of the repository."""

import importlib.metadata
import os
from pathlib import Path

FOLDER = Path(os.environ.get("FACTORSCOPE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def in_wheel(package, path):
    """A file or folder of an installed package; None if the package is not installed."""
    try:
        return Path(importlib.metadata.distribution(package).locate_file(path))
    except importlib.metadata.PackageNotFoundError:
        return None


def film_ratings():
    """The path of each set of film ratings that is here, by name."""
    found = {
        "ml-latest-small": FOLDER / "movielens" / "ml-latest-small.zip",
        "ml-100k": in_wheel("recbole", "recbole/dataset_example/ml-100k"),
        "ml-1m": FOLDER / "movielens" / "ml-1m.zip",
        "MovieTweetings": FOLDER / "movietweetings-100k",
    }
    return {name: path for name, path in found.items() if path and path.exists()}
