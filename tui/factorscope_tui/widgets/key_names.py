"""Key bindings as people read them, for the footer and the help."""

from collections.abc import Iterable

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

_NAMES = {
    "slash": "/",
    "plus": "+",
    "minus": "-",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


def key_name(key: str) -> str:
    character = key_to_character(key) or ""
    return _NAMES.get(key) or (character if character.isprintable() and character.strip() else key)


def described(bindings: Iterable[BindingType]) -> list[tuple[str, str]]:
    """The keys and the meaning of each action."""
    rows: dict[str, list[str]] = {}
    for binding in bindings:
        assert isinstance(binding, Binding)
        rows.setdefault(binding.tooltip or binding.description, []).extend(map(key_name, binding.key.split(",")))
    return [(" ".join(dict.fromkeys(keys)), meaning) for meaning, keys in rows.items()]
