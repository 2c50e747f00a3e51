"""The theme and the last source, remembered between starts. They are a convenience, so failures are ignored."""

from contextlib import suppress
from typing import Any

import msgspec

from factorscope.errors import StoreError
from factorscope_data import folders
from factorscope_tui.source import Source


class Preferences(msgspec.Struct, omit_defaults=True):
    theme: str | None = None
    source: Source | None = None
    tour_seen: bool = False


def load() -> Preferences:
    """The stored preferences. A value of the wrong type falls back to its default, and the others are kept."""
    stored: dict[str, Any] = {}
    with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        stored = msgspec.json.decode((folders.home() / "app" / "preferences.json").read_bytes(), type=dict[str, Any])
    valid: dict[str, Any] = {}
    for field in msgspec.structs.fields(Preferences):
        with suppress(KeyError, msgspec.ValidationError):
            value = stored[field.name]
            valid[field.name] = (
                Source.from_json(value) if field.name == "source" else msgspec.convert(value, field.type)
            )
    return Preferences(**valid)


def update(**changes: Any) -> None:
    """Store some preferences. This waits for a file lock, so call it through `Workbench.remember`."""
    from factorscope.store import atomic

    with suppress(StoreError), atomic.locked(folder := folders.home() / "app"):
        atomic.write_json(folder / "preferences.json", msgspec.to_builtins(msgspec.structs.replace(load(), **changes)))
