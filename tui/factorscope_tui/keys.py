"""Writes docs/keys.md from the app's bindings: `python -m factorscope_tui.keys`."""

from factorscope_tui.app import PANES, Factorscope
from factorscope_tui.dialogs.marked import MarkedRuns
from factorscope_tui.dialogs.source_form import SourceForm
from factorscope_tui.widgets.key_names import described
from factorscope_tui.widgets.listing import Listing
from factorscope_tui.widgets.roles import RoleTable


def markdown() -> str:
    sections = [("Everywhere", Factorscope.BINDINGS), ("In a list", Listing.BINDINGS)]
    for number, pane in enumerate(PANES, 1):
        sections.append((f"{number} {pane.NAME}", pane.BINDINGS))
        if pane.NAME == "Compare":
            sections.append(("The runs compared in depth", MarkedRuns.BINDINGS))
    sections.append(("Open, on the table of first rows", [*RoleTable.BINDINGS, *SourceForm.BINDINGS]))
    page = (
        "# Keys\n\nThe footer shows the keys that matter now. `?` lists those of the pane in view, and explains it.\n"
    )
    for title, bindings in sections:
        page += f"\n## {title}\n\n| Keys | What they do |\n|---|---|\n"
        for keys, meaning in described(bindings):
            page += f"| `{'` `'.join(keys.split())}` | {meaning} |\n"
    return page + "\nThis page is made from the app's bindings: `python -m factorscope_tui.keys > docs/keys.md`.\n"


if __name__ == "__main__":
    print(markdown(), end="")
