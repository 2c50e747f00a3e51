"""Writes docs/keys.md from the app's bindings: `python -m factorscope_tui.keys`."""

from factorscope_tui.app import PANES, Factorscope
from factorscope_tui.dialogs.marked import MarkedRuns
from factorscope_tui.widgets.key_names import described
from factorscope_tui.widgets.listing import Listing


def markdown() -> str:
    sections = [("Everywhere", "", described(Factorscope.BINDINGS)), ("In a list", "", described(Listing.BINDINGS))]
    sections += [(f"{number} {pane.NAME}", pane.HELP, described(pane.BINDINGS)) for number, pane in enumerate(PANES, 1)]
    sections.insert(7, ("The runs compared in depth", "", described(MarkedRuns.BINDINGS)))
    page = "# Keys\n\nThe footer shows the keys that matter now, and `?` shows these.\n"
    for title, about, rows in sections:
        page += f"\n## {title}\n\n" + f"{about}\n\n" * bool(about) + "| Keys | What they do |\n|---|---|\n"
        for keys, meaning in rows:
            page += f"| `{'` `'.join(keys.split())}` | {meaning} |\n"
    return page + "\nThis page is made from the app's bindings: `python -m factorscope_tui.keys > docs/keys.md`.\n"


if __name__ == "__main__":
    print(markdown(), end="")
