"""What the app remembers between starts. It is a convenience, so failures are ignored."""

from contextlib import suppress
from typing import Any

import msgspec

from factorscope.errors import StoreError
from factorscope_data import folders
from factorscope_tui.source import READING, Source
lazy from factorscope.store import atomic

REMEMBERED = tuple(name for name in READING if name != "repeats")  # a flag could not be turned off again
_MOST_SOURCES = 200


class Preferences(msgspec.Struct, omit_defaults=True):
    theme: str | None = None
    source: Source | None = None
    tour_seen: bool = False
    readings: dict[str, Source] = {}  # the options that were chosen in the Open dialog, by absolute path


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
    with suppress(StoreError), atomic.locked(folder := folders.home() / "app"):
        atomic.write_json(folder / "preferences.json", msgspec.to_builtins(msgspec.structs.replace(load(), **changes)))


def remember_reading(source: Source) -> None:
    """Store how a source is read, in place of what was stored for its path. Like `update`, this may wait."""
    source = source.absolute
    readings = [(path, options) for path, options in load().readings.items() if path != source.path]
    if chosen := source.given(*REMEMBERED):
        readings.append((source.path, Source(**chosen)))
    update(readings=dict(readings[-_MOST_SOURCES:]))


def recalled(source: Source) -> Source:
    """`source`, with the options that are remembered for its path where it has none of its own."""
    with suppress(OSError, ValueError, RuntimeError):  # what is being typed may be no path at all
        if stored := load().readings.get(source.absolute.path):
            return source.replace(**stored.given(*REMEMBERED) | source.given(*REMEMBERED))
    return source
