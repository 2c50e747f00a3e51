"""Files, archives and frames in; `Ratings` out."""

from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from factorscope.ids import Ids
from factorscope.ratings import Kind, Ratings


def load(source: Any, items: Any = None, kind: Kind | None = None, columns: Any = None) -> Ratings:
    """The demo, or a DataFrame of user, item, rating and, if there is one, time."""
    if isinstance(source, str):
        folder = files("factorscope_data") / "demo"
        source, items = pd.read_csv(folder / "ratings.csv.gz"), pd.read_csv(folder / "movies.csv.gz")
    (users, user_ids), (codes, item_ids) = (pd.factorize(source.iloc[:, n], sort=True) for n in (0, 1))
    catalog = None
    if items is not None:
        catalog = (
            items.set_index(items.columns[0])
            .reindex(item_ids)
            .reset_index(drop=True)
            .astype({"year": "Int16"})
        )
    times = source.iloc[:, 3].to_numpy(np.int64) if source.shape[1] > 3 else None
    cells = users.astype(np.int32), codes.astype(np.int32), source.iloc[:, 2].to_numpy(np.float32, copy=True)
    return Ratings(
        Ids(user_ids, "user"), Ids(item_ids, "item"), *cells, times, kind or "ratings", catalog, "demo"
    )
