"""The values of `columns`, `missing` and `events`, as Python gives them or as the command line spells them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from factorscope.dataset.moments import ORDERS
from factorscope.errors import Answer, SettingError

type Columns = str | Sequence[str | int] | Mapping[str, str | int | None]

ROLES = ("user", "item", "rating", "time", "clock", "type", "basket")
OFF = "-"
_LISTED = ROLES[:4]
_LAYOUTS = ("wide", "matrix", "sequences")
_SPELLINGS = {"dates": tuple(ORDERS), "decimal": ("point", "comma")}


@dataclass(frozen=True)
class Told:
    """What `columns` says: a list of up to four columns, and keys. A layout is a key with no value."""

    listed: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Columns | None) -> Self:
        listed: list[str] = []
        if isinstance(columns, str):
            parts = [part.partition("=") for part in columns.split(",")] if columns.strip() else []
            keys = {key.strip().lower(): value.strip() for key, equals, value in parts if equals}
            listed = [key.strip() for key, equals, _ in parts if not equals]
        elif isinstance(columns, Mapping | None):
            keys = {key: OFF if value is None else str(value).strip() for key, value in (columns or {}).items()}
        else:
            keys, listed = {}, [OFF if one is None else str(one).strip() for one in _each(columns)]
        if len(listed) == 1 and listed[0].lower() in _LAYOUTS:
            keys = {listed.pop().lower(): ""} | keys
        for key, value in keys.items():
            if key not in (*ROLES, *_LAYOUTS, *_SPELLINGS):
                raise SettingError(f"A column's role is one of {', '.join(ROLES)}, not {key!r}.")
            if value not in _SPELLINGS.get(key, [value]):
                raise SettingError(f"In --columns, {key}= takes one of {', '.join(_SPELLINGS[key])}, not {value!r}.")
        return cls(tuple(listed), keys)

    @property
    def layout(self) -> str | None:
        return next((key for key in _LAYOUTS if key in self.keys), None)

    @property
    def roles(self) -> dict[str, str]:
        """A list switches off those of its four roles that it does not name."""
        listed = dict.fromkeys(_LISTED, OFF) | dict(zip(_LISTED, self.listed, strict=False)) if self.listed else {}
        return listed | {key: value for key, value in self.keys.items() if key in ROLES}

    def spelt(self, **changes: str) -> str:
        """The option's value, with some keys added."""
        keys = (f"{key}={value}" if value else key for key, value in (self.keys | changes).items())
        return ",".join([*self.listed, *keys])

    def answer(self, label: str, **changes: str) -> Answer:
        return Answer(label, {"columns": self.spelt(**changes)})


def missing_values(missing: Any) -> list[str]:
    """Each value that stands for "not rated", as text. "none" among them says that all others are ratings."""
    given = missing.split(",") if isinstance(missing, str) else [] if missing is None else _each(missing)
    return [text for value in given if (text := str(value).strip().lower())]


def event_weights(events: Any) -> dict[str, float]:
    """The weight of each event type. A type that is named with no weight has 1."""
    if not isinstance(events, Mapping):
        parts = events.split(",") if isinstance(events, str) else [] if events is None else _each(events)
        events = {name: weight or 1 for name, _, weight in (str(part).partition("=") for part in parts) if name.strip()}
    with suppress(TypeError, ValueError):
        weights = {str(name).strip().casefold(): float(weight) for name, weight in events.items()}
        if all(0 <= weight < 1e15 for weight in weights.values()):
            return weights
    raise SettingError("events gives each type a weight of 0 or more, as in view=1,purchase=5.")


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) else [value]
