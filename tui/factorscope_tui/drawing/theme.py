"""Themes, the style of each role that text can have, and the filter that keeps the output ASCII."""

from dataclasses import replace
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from factorscope_tui import text

THEMES = (
    Theme(
        "dark",
        "#56b4e9",
        accent="#e69f00",
        foreground="#dde3ea",
        background="#10141b",
        surface="#10141b",
        panel="#1b222d",
        variables={"frame": "#39465a"},
    ),
    Theme(
        "light",
        "#0072b2",
        accent="#a85400",
        foreground="#1c2430",
        background="#fbfaf7",
        surface="#fbfaf7",
        panel="#e9e7e1",
        dark=False,
        variables={"frame": "#a9b0ba"},
    ),
    # The terminal's own colours, for 16 colours and for NO_COLOR.
    replace(
        BUILTIN_THEMES["ansi-dark"],
        name="terminal",
        primary="ansi_cyan",
        variables=BUILTIN_THEMES["ansi-dark"].variables
        | {"frame": "ansi_default", "input-cursor-text-style": "reverse", "block-cursor-text-style": "reverse"},
    ),
)

# Okabe and Ito's colours, which colour-blind people can tell apart; darker where the background is light.
_GROUPS = {
    "dark": "#56b4e9 #e69f00 #2fbf91 #cc79a7 #f0e442 #ee7733 #8f9bff #8b97a8",
    "light": "#0072b2 #a86a00 #007a59 #a8457e #7d7400 #c24a00 #5a4fcf #66707d",
    "terminal": "cyan yellow green magenta bright_cyan red bright_magenta default",
}
_ROLES = {
    "dark": {"muted": "#8b97a8", "faint": "#56637a", "error": "bold #ff8f6b", "cursor": "bold #ffffff on #24476b"},
    "light": {"muted": "#5d6774", "faint": "#939ba6", "error": "bold #b3261e", "cursor": "bold #000000 on #c5e1f5"},
    "terminal": {"muted": "none", "faint": "dim", "error": "bold red", "cursor": "reverse default"},
}
MARKERS = "●▲■◆▼×+·"  # of groups, so that colour is never the only difference
NEW_MARKER = "N"  # of an item with no training events


@cache
def style(theme: str, roles: str) -> Style:
    """`roles` are names from above, `g0` to `g7` for groups, or Rich's own such as `bold`."""
    groups = {f"g{number}": colour for number, colour in enumerate(_GROUPS[theme].split())}
    known = _ROLES[theme] | groups | {"primary": groups["g0"], "accent": groups["g1"], "good": groups["g2"]}
    return Style.combine([Style(), *(Style.parse(known.get(role, role)) for role in roles.split())])


class AsciiFilter(LineFilter):
    """The last guard: whatever is still not ASCII is replaced, a cell for a cell."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [one if one.text.isascii() else one._replace(text="".join(map(_stand_in, one.text))) for one in segments]


@cache
def _stand_in(character: str) -> str:
    return set_cell_size(text.to_ascii(character), cell_len(character))
