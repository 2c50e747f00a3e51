"""Each pane, small and wide. After a change that is meant, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
import re
from pathlib import Path

import pytest

SNAPSHOTS = Path(__file__).with_name("snapshots")


def outline(lines):
    """The frames and the words. Figures and marks vary with the processor's rounding, and other tests hold them."""
    text = re.sub(r"\b[a-z]+-[0-9a-f]{6}\b", lambda run: "#" * len(run[0]), "\n".join(lines))
    text = re.sub(
        r"─* fit in [\d.]+ m?s ─|[\d.]+ m?s(?= +│)",
        lambda time: "─" * len(time[0]) if "fit" in time[0] else " " * len(time[0]),
        text,
    )
    return re.sub(r"\d", "0", re.sub("[\u2800-\u28ff•]", " ", text)) + "\n"


@pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=["small", "wide"])
async def test_each_pane(open_app, size):
    async with open_app(size=size) as app:
        for key, name in zip("1234567", ("data", "train", "users", "map", "compare", "me", "factors"), strict=True):
            await app.press(key)
            lines = app.lines
            if name == "map":  # where a point falls is a matter of rounding too
                lines = [line[0] + " " * (len(line) - 2) + line[-1] if line[0] == "│" else line for line in lines]
            if name == "users":  # and so is the order of near ties
                lines = [
                    re.sub(r"(?<=│  ) ?\d+ \w[^│]+ \d\.\d{3}", lambda row: "~" * len(row[0]), line) for line in lines
                ]
            path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
            if os.environ.get("UPDATE_SNAPSHOTS"):
                path.write_text(outline(lines))
            assert outline(lines) == path.read_text()
