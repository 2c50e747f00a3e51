"""A file is whole or not there, however its writer ends."""

import os
import signal
import subprocess
import sys

import pytest

from factorscope.store import atomic

WRITER = """
import pathlib, signal, sys
from factorscope.store import atomic
with atomic.writing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"new")
    signal.raise_signal(int(sys.argv[2]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_writer_that_is_ended_leaves_the_old_file_alone(tmp_path, number):
    (path := tmp_path / "lists.csv").write_text("old")
    assert subprocess.run([sys.executable, "-c", WRITER, path, str(int(number))], timeout=120).returncode == -number
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 1 + (number == signal.SIGKILL))
    atomic.write_json(tmp_path / "other.json", 1)
    assert sorted(one.name for one in tmp_path.iterdir()) == ["lists.csv", "other.json"]


def test_only_what_is_surely_abandoned_is_cleared(tmp_path):
    names = ".factorscope-other-1-old.partial", ".factorscope-other-1-new.partial", ".mine.partial"
    old, new, foreign = paths = [tmp_path / name for name in names]
    for path in paths:
        path.touch()
    for path in (old, foreign):
        os.utime(path, (0, 0))
    handler = signal.getsignal(signal.SIGTERM)
    with atomic.writing(tmp_path / "slow") as file:
        atomic.write_json(tmp_path / "quick", 1)
        file.write(b"whole")
    assert set(tmp_path.iterdir()) == {new, foreign, tmp_path / "slow", tmp_path / "quick"}
    assert signal.getsignal(signal.SIGTERM) == handler
