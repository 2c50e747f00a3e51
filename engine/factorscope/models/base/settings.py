"""A model's settings are declared once; the form, the CLI, the search space and the docs are made from that."""

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from factorscope.errors import SettingError

type Value = int | float | str


@dataclass(frozen=True)
class Setting:
    help: str
    default: Value | None = None  # None: chosen from the training rows
    limits: tuple[float, float] | None = None  # what is accepted; whole numbers if these are
    search: tuple[float, float] | None = None  # what tuning tries, on a log scale where it starts above 0
    choices: tuple[str, ...] = ()
    search_choices: bool = False  # whether tuning tries each choice
    name: str = ""

    @property
    def type(self) -> type[Value]:
        return str if self.limits is None else int if isinstance(self.limits[1], int) else float

    @property
    def is_searched(self) -> bool:
        return bool(self.search) or self.search_choices

    @property
    def allowed(self) -> str:
        if self.limits is None:
            return " or ".join(self.choices)
        low, high = (f"{limit:,}".removesuffix(".0") for limit in self.limits)
        return f"{'a whole number' if self.type is int else 'a number'} from {low} to {high}"

    def describe(self) -> dict[str, Any]:
        default = "auto" if self.default is None else str(self.default)
        return {"setting": self.name, "default": default, "allowed": self.allowed.split("from ")[-1], "help": self.help}

    def check(self, value: Any) -> Value | None:
        """The value as a plain Python one; None stands for the default."""
        if value is None:
            return self.default
        if self.limits is None:
            fits = value in self.choices
        else:
            number = isinstance(value, Integral if self.type is int else Real) and not isinstance(value, bool)
            fits = number and self.limits[0] <= value <= self.limits[1]
        if not fits:
            raise SettingError(f"{self.name} must be {self.allowed}, not {value!r}.")
        return self.type(value)

    def parse(self, text: str) -> Value | None:
        """A value as people type it. Nothing, or "auto", leaves the setting unset."""
        text = text.strip().lower()
        if text in ("", "auto"):
            return self.default
        try:
            value = self.type(text)
        except ValueError:
            value = text
        return self.check(value)

    def nudge(self, value: Value | None, direction: int) -> Value:
        """The next value worth trying, up (+1) or down (-1); from none, the middle of the range."""
        if value is None:
            low, high = self.search or (0, 0)
            return self.choices[0] if self.choices else self.type(float(f"{(low * high) ** 0.5 or high / 2:.2g}"))
        if isinstance(value, str):
            return self.choices[(self.choices.index(value) + direction) % len(self.choices)]
        assert self.limits
        low, high = self.limits
        if self.search and self.search[0] > 0:
            moved = max(value * 2.0**direction, self.search[0] if direction > 0 else 0)
            moved = low if moved < self.search[0] else moved
        else:
            moved = value + direction * (1 if self.type is int else 0.1)
        return self.type(min(max(moved if self.type is int else float(f"{round(moved, 6):.2g}"), low), high))


def setting(help: str, default: Value | None = None, **ranges: Any) -> Any:
    """Declares a field of a model's dataclass as a setting. `ranges` are the other fields of `Setting`."""
    return field(default=default, metadata={"setting": Setting(help, default, **ranges)})


def factors_setting(default: int | None = 64) -> Any:
    return setting("Length of each user's and item's vector", default, limits=(1, 1024), search=(4, 128))


def epochs_setting(most: int, default: int | None = None) -> Any:
    return setting("Passes over the training rows", default, limits=(1, 100_000), search=(max(most // 20, 2), most))


def seed_setting(help: str = "Fixes every random choice") -> Any:
    return setting(help, 0, limits=(0, 2**32 - 1))
