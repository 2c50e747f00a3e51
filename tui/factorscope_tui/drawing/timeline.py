"""The training and the test events over time, as two bar charts on one scale, with the cut marked."""

from factorscope_tui.drawing.lines import Line, fit, upright
lazy from factorscope.dataset.moments import as_text
lazy from factorscope.explore.timeline import Timeline

_MARGIN = 6


def draw(timeline: Timeline, width: int, height: int) -> list[Line]:
    periods, rows = max(width - _MARGIN, 1), max((height - 2) // 2, 1)
    sides = timeline.counts(periods)
    most = max(map(max, sides))
    cut = None if timeline.cut is None else timeline.period_of(timeline.cut, periods)
    drawn: list[Line] = [[]]
    if timeline.cut is not None and cut is not None:
        label = f"cut at {as_text(timeline.cut)}"
        marked = f"{label} ▼".rjust(_MARGIN + cut + 1) if cut > len(label) else f"{' ' * (_MARGIN + cut)}▼ {label}"
        drawn = [[(marked, "bold")]]
    for name, role, counts in zip(("train", "test"), ("primary", "accent"), sides, strict=True):
        for row, bars in enumerate(upright(counts, most, rows), 1):
            parts = [(bars, role)] if cut is None else [(bars[:cut], role), ("│", "bold"), (bars[cut + 1 :], role)]
            drawn.append([(fit(name * (row == rows), _MARGIN), role), *parts])
    first, last = (as_text(moment)[:10] for moment in (timeline.first, timeline.last))
    axis = first + "events over time".center(periods - len(first) - len(last)) + last
    return [*drawn, [(" " * _MARGIN + axis, "muted")]]
