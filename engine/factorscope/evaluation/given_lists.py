"""Lists that were made elsewhere, such as by another library."""

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError
from factorscope.kernels.arrays import Codes

_NAMES = {"user": ("user", "userid"), "item": ("item", "itemid", "movieid"), "rank": ("rank",), "score": ("score",)}


def lists_of_frame(frame: pd.DataFrame, train: Ratings, n: int | None = None) -> Codes:
    """A row of up to `n` item codes for each user of `train`, from the columns user, item, and rank or score.

    With neither rank nor score, the order is that of the rows. A place holds -1, which is a miss, where a list is
    short, names an item that `train`'s vocabulary lacks, or names one a second time.
    """
    plain = {str(name).lower().replace("_", "").replace(" ", ""): name for name in frame}
    found = {role: frame[plain[name]] for role, names in _NAMES.items() for name in names[::-1] if name in plain}
    if "user" not in found or "item" not in found:
        raise DataError(f"Lists need the columns user, item, and rank or score, not: {', '.join(map(str, frame))}.")
    users, items = train.users.find(found["user"]), train.items.find(found["item"])
    for noun, codes in (("user", users), ("item", items)):
        if not (codes >= 0).any():
            raise DataError(
                f"No {noun} of the lists is in {train.name}. Give ids as the data has them, not row numbers."
            )
    worth = found.get("rank", found.get("score", pd.Series(np.arange(len(frame)))))
    key = pd.to_numeric(worth, errors="coerce").to_numpy(np.float64) * (-1 if worth is found.get("score") else 1)
    if np.isnan(key).any():
        raise DataError(f"The lists' {worth.name} {worth.iloc[np.argmax(np.isnan(key))]!r} is no number. Correct it.")
    order = np.lexsort((key, users))
    order = order[users[order] >= 0]
    users, items = users[order], items[order]
    places = np.arange(len(users)) - np.searchsorted(users, users)
    items[pd.MultiIndex.from_arrays([users, items]).duplicated()] = -1
    lists = np.full((len(train.users), min(n or len(places), places.max() + 1)), -1, np.int32)
    kept = places < lists.shape[1]
    lists[users[kept], places[kept]] = items[kept]
    return lists
