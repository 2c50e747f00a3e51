"""A program in a real pseudo-terminal, read through a terminal emulator."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

FACTORSCOPE = [sys.executable, "-m", "factorscope_tui"]


class Terminal:
    def __init__(self, *args, size=(80, 24), env=None, command=FACTORSCOPE, controlling=True):
        """Without `controlling`, the program gets no SIGHUP when the terminal goes."""
        self.master, self.slave = os.openpty()
        self.screen, self.received = pyte.Screen(*size), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(*size)
        self.modes = termios.tcgetattr(self.slave)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in ("NO_COLOR", "COLORTERM", "COLUMNS", "LINES")
        }
        env = inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {})
        adopt = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(
            [*command, *map(str, args)], env=env, start_new_session=True, preexec_fn=adopt, **streams
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.vanish()

    @property
    def text(self):
        # Not pyte's `display`, which fails while a frame has drawn over half of a wide character.
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def resize(self, width, height):
        self.screen.resize(height, width)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def send(self, keys):
        os.write(self.master, keys.encode())

    def read(self, patience=0.05):
        """What has come, after a wait of at most `patience` for the first of it."""
        data = b""
        while select.select([self.master], [], [], 0 if data else patience)[0]:
            data += os.read(self.master, 2**16)
        return self.feed(data)

    def feed(self, data):
        self.received += data
        self._stream.feed(data.replace(b"\x1b[<u", b""))  # pyte would print the end of this code
        return data

    def listen(self, seconds):
        start, end = len(self.received), time.monotonic() + seconds
        while time.monotonic() < end:
            self.read()
        return self.received[start:]

    def until(self, wanted, patience=180):
        """Wait for some text on the screen, or for a function to hold."""
        end = time.monotonic() + patience
        while not (wanted() if callable(wanted) else wanted in self.text):
            assert time.monotonic() < end, f"no {wanted!r} in:\n{self.text}"
            assert self.read() or self.process.poll() is None or (callable(wanted) and wanted()), self.text

    def settle(self, quiet=1.0):
        """Wait until no work is shown and nothing more comes."""
        self.until(
            lambda: not self.listen(quiet) and not self.text.split("\n")[-2].strip().startswith(("─", "━", "-", "="))
        )

    def end(self, patience=10):
        self.until(lambda: self.process.poll() is not None, patience)
        self.read()
        return self.process.returncode

    def vanish(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None
