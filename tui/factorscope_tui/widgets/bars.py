"""The lines above and below the panes: tabs, status and keys."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen

from factorscope_tui import text
from factorscope_tui.drawing.lines import Line, as_given, fit, length, spread, wrap
from factorscope_tui.state import Data, State
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.key_names import key_name
from factorscope_tui.workbench.actions import Workbench

_CAPTION = 312  # the most characters in a caption
_PINNED = "Tour", "Help", "Quit"  # keys that stay at the right of the footer, however narrow it is
LONG_WAIT = 0.3  # seconds after which a question that is still open is shown


class BottomBars(Container):
    """What every screen has: the status, the footer, and the notice for a terminal that is too small."""

    def compose(self) -> ComposeResult:
        yield Canvas("status")
        yield Canvas("footer")
        yield Canvas("too-small")

    def draw(self, status: list[Line]) -> None:
        lines, keys, notice = self.query(Canvas)
        lines.styles.height = max(len(status), 1)
        lines.paint(as_given, status)
        keys.paint(footer, shown_keys(self.screen))
        notice.show_text(
            "The terminal is too small: {}x{}. It needs 80x24. Press q to quit.".format(*self.app.size), "bold"
        )


def data_name(data: Data | None, width: int, height: int) -> list[Line]:
    """The data and its split, as fully as there is room for. The status line has more, but gives way to messages."""
    if not data:
        return []
    name, split = data.split.train.name, data.split
    kind = {"last": "last-event"}.get(split.by, split.by) + " split" if len(split.test) else "no test set"
    wordings = [f"{name} · held out {split.how}"] * bool(len(split.test)) + [f"{name} · {kind}"]
    shown = next((one for one in wordings if len(one) < width), kind)
    return [[(fit(text.safe(shown), width - 1, right=True), "muted")]]


def caption(heading: str, words: str, width: int) -> list[Line]:
    """The tour's heading, keys and words. Its height is the same at each stop, so that the pane does not jump."""
    keys = [
        ("n", "bold accent"),
        (" next  ", ""),
        ("b", "bold accent"),
        (" back  ", ""),
        ("esc", "bold accent"),
        (" end", ""),
    ]
    body = wrap(words, "", min(width, 156))
    return [
        spread([(f" {heading} ", "cursor")], keys, width),
        *body,
        *[[] for _ in range(-(-_CAPTION // min(width, 156)) - len(body))],
    ]


def status(workbench: Workbench, width: int) -> list[Line]:
    """The last message, and the progress of background work."""
    content: list[Line] = []
    if workbench.message:
        content += wrap(workbench.message.text, "error" if workbench.message.is_error else "good", width)[:5]
    if job := workbench.job:
        queued = f"{len(workbench.training.jobs) - 1} more to come" if len(workbench.training.jobs) > 1 else ""
        content.append(_progress(job.doing, job.share, "paused" if job.steps is not None else queued, width))
    elif not content and any(monotonic() - since >= LONG_WAIT for since in workbench.questions.busy.values()):
        content.append(_progress("Working", None, "", width))
    return content


def context(state: State, width: int) -> list[Line]:
    """What every figure on the screen is about: the split and the run in view."""
    if not state.data:
        return []
    split = state.data.split
    held_out = text.safe(f"{len(split.test):,} held out {split.how}" if len(split.test) else "Nothing is held out")
    run = state.name_of(state.run) if state.run else ""
    held_out += " (S changes)" * (len(held_out) + min(len(run), 24) + 23 <= width)
    run = fit(run, max(width - len(held_out) - 11, 0)).rstrip()
    return [spread([(held_out, "muted")], [("In view: ", "muted"), (run, "")] if run else [], width)]


def _progress(doing: str, share: float | None, note: str, width: int) -> Line:
    """Where the share that is done is not known, a short bar goes to and fro."""
    start, done = (abs(int(monotonic() / LONG_WAIT) % 12 - 6) * 2, 4) if share is None else (0, round(16 * share))
    gauge = [("─" * start, "faint"), ("━" * done, "accent"), ("─" * (16 - start - done), "faint")]
    return [*gauge, (" " + fit(text.safe(doing), width - 18 - len(note)), ""), (f" {note}", "muted")]


def shown_keys(screen: Screen[Any]) -> tuple[tuple[str, str], ...]:
    """The key and the name of each action that matters now: the nearest widget's first, the pinned ones last."""
    actions: dict[str, tuple[str, str]] = {}
    for active in screen.active_bindings.values():
        if (binding := active.binding).show and active.enabled:
            actions.setdefault(binding.description, (binding.key_display or key_name(binding.key), binding.description))
    return tuple(sorted(actions.values(), key=lambda one: _PINNED.index(one[1]) if one[1] in _PINNED else -1))


def footer(keys: Sequence[tuple[str, str]], width: int, height: int) -> list[Line]:
    parts: list[Line] = [
        [(f" {text.safe(key.replace('←→', 'h l')) if text.ascii_only else key}", "bold accent"), (f" {name} ", "")]
        for key, name in keys
    ]
    last = [span for (_, name), part in zip(keys, parts, strict=True) if name in _PINNED for span in part]
    line: Line = []
    for part in parts[: len(parts) - len(last) // 2]:
        if length(line) + length(part) + length(last) < width:
            line += part
    return [spread(line, last, width)]
