"""Records the real app for the README: `python -m tests.recording` writes docs/recording.gif and docs/screenshot.png.

The app runs in a pseudo-terminal with an empty home, and each screen is drawn with the font DejaVu Sans Mono.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.terminal import Terminal

DOCS = Path(__file__).parents[1] / "docs"
CELL = WIDTH, HEIGHT = 9, 18  # pixels
INK, PAPER = "dde3ea", "10141b"
LIVE_FRAME = 140  # milliseconds
BRAILLE_DOTS = (0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)  # the column and row of each bit


@cache
def glyph(character, ink, paper, bold):
    cell = Image.new("RGB", CELL, f"#{paper}")
    pen = ImageDraw.Draw(cell)
    if "\u2800" <= character <= "\u28ff":  # the font has no braille
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if ord(character) >> bit & 1:
                x, y = 1 + column * WIDTH // 2, 1 + row * HEIGHT // 4
                pen.rectangle((x, y, x + 1, y + 1), f"#{ink}")
    else:
        pen.text((0, 0), character, f"#{ink}", ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 15))
    return cell


def picture(terminal):
    screen = terminal.screen
    image = Image.new("RGB", (screen.columns * WIDTH, screen.lines * HEIGHT))
    for y in range(screen.lines):
        for x in range(screen.columns):
            one = screen.buffer[y][x]
            colours = one.fg.replace("default", INK), one.bg.replace("default", PAPER)
            image.paste(glyph(one.data, *colours[:: -1 if one.reverse else 1], one.bold), (x * WIDTH, y * HEIGHT))
    return image


class Film:
    """Frames have set durations, so that the recording is the same on a slow machine."""

    def __init__(self, terminal):
        self.terminal, self.frames, self.durations = terminal, [], []

    def add(self, milliseconds):
        self.frames.append(picture(self.terminal))
        self.durations.append(milliseconds)

    def follow(self, finished):
        """Every screen, until `finished(text)`."""
        while not finished(self.terminal.text):
            if self.terminal.read():
                while self.terminal.read(0.02):  # the rest of the frame
                    pass
                self.add(LIVE_FRAME)

    def press(self, keys, shown, seconds=0.0):
        """Type, wait for some text and for the work to end, and hold the screen."""
        self.terminal.send(keys)
        self.terminal.until(shown)
        self.terminal.settle()
        if seconds:
            self.add(round(1000 * seconds))

    def save(self, path):
        sample = Image.new("RGB", (self.frames[0].width, self.frames[0].height * len(self.frames)))
        for number, frame in enumerate(self.frames):
            sample.paste(frame, (0, number * frame.height))
        palette = sample.quantize(64, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0, optimize=True)


def record(env):
    with Terminal(size=(100, 28), env=env) as terminal:
        film = Film(terminal)
        terminal.until("held-out RMSE")
        film.follow(lambda text: "fit in" in text)
        film.press("", "In view: Implicit ALS", 1.5)
        film.press("7[", "by Funk SVD")
        terminal.send("t")
        terminal.until("learning")
        film.follow(lambda text: "learning" not in text)
        film.press("", "test RMSE", 2.5)
        film.press("]a", "High end of f1")
        film.press("j", "High end of f2", 3)
        film.press("4", "Map of", 2)
        film.press("5a", "Blend", 2.5)
        film.press("v", "95% interval", 3)
        film.press("\x1b", "Runs on")
        film.press("m", "Rate a few", 1)
        for number, title in enumerate(("alien", "blade runner", "the matrix"), 1):
            film.press(f"/{title}\r", "loved it", 0.5)
            film.press("5", f"Your ratings: {number}", 1.2)
        film.press("ll\r", "contribution", 3.5)
    return film


def main(folder):
    with tempfile.TemporaryDirectory() as home:
        env = {"FACTORSCOPE_HOME": home, "COLORTERM": "truecolor"}
        record(env).save(folder / "recording.gif")
        with Terminal(size=(160, 48), env=env) as terminal:
            Film(terminal).press("", "Map of")
            picture(terminal).quantize(128, Image.Quantize.FASTOCTREE).save(folder / "screenshot.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DOCS)
