"""Keys as people read them, for the help dialog and for docs/keys.md (`python -m factorscope_tui.keys`)."""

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


def markdown() -> str:
    from factorscope_tui.app import PANES, Factorscope
    from factorscope_tui.widgets.listing import Listing

    sections = [("Everywhere", "", described(Factorscope.BINDINGS)), ("In a list", "", described(Listing.BINDINGS))]
    sections += [(f"{number} {pane.NAME}", pane.HELP, described(pane.BINDINGS)) for number, pane in enumerate(PANES, 1)]
    page = "# Keys\n\nThe footer shows the keys that matter now, and `?` shows these.\n"
    for title, about, rows in sections:
        page += f"\n## {title}\n\n" + f"{about}\n\n" * bool(about) + "| Keys | What they do |\n|---|---|\n"
        for keys, meaning in rows:
            page += f"| `{'` `'.join(keys.split())}` | {meaning} |\n"
    return page + "\nThis page is made from the app's bindings: `python -m factorscope_tui.keys > docs/keys.md`.\n"


if __name__ == "__main__":
    print(markdown(), end="")
