"""The theme and the last source, remembered between starts. They are a convenience, so a failure is let pass."""

import json
from contextlib import suppress
from typing import Any

from factorscope.errors import StoreError
from factorscope_data import folders


def recall() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folders.home() / "app" / "preferences.json").read_bytes()))
    return {}


def remember(**changes: Any) -> None:
    from factorscope.store import atomic

    with suppress(StoreError), atomic.locked(folder := folders.home() / "app"):
        atomic.write_json(folder / "preferences.json", recall() | changes)
