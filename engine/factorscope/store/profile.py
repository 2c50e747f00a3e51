"""The ratings that the user has given in the app, kept for each source."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from factorscope.errors import StoreError
from factorscope.store import atomic
from factorscope_data import folders

VERSION = 1


class Profile:
    """`source` is a data set's name or a whole path, so the ratings outlast a change in the file."""

    def __init__(self, source: str) -> None:
        self.source = source
        digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
        self.path = folders.home() / "me" / f"{digest}.json"

    def read(self) -> dict[str, float]:
        """Items are given as text. The one rated last comes last."""
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > VERSION:
                raise StoreError(f"{self.path} is from a later factorscope. Upgrade to use your ratings.")
            return {str(item): float(rating) for item, rating in stored["ratings"].items()}
        except FileNotFoundError, NotADirectoryError:
            return {}
        except StoreError:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(f"Your ratings in {self.path} cannot be read ({error}). Mend or remove it.") from error

    def update(self, changes: Mapping[Any, float | None]) -> dict[str, float]:
        """Set ratings, or with None remove them. What another process has added stays."""
        with atomic.locked(self.path.parent):
            ratings = apply(self.read(), changes)
            atomic.write_json(self.path, {"version": VERSION, "source": self.source, "ratings": ratings})
        return ratings


def apply(ratings: Mapping[str, float], changes: Mapping[Any, float | None]) -> dict[str, float]:
    """`ratings` after `changes`. An item that is rated again becomes the latest."""
    latest = {str(item): rating for item, rating in changes.items()}
    merged = {item: rating for item, rating in ratings.items() if item not in latest} | latest
    return {item: float(rating) for item, rating in merged.items() if rating is not None}
