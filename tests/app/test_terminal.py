"""The app as a process in a real pseudo-terminal."""

import base64
import re
import signal
import sys
import termios

import psutil
import pytest

import factorscope as fs
from factorscope.store.profile import Profile
from tests.terminal import Terminal


def colours(received):
    return {
        code for codes in re.findall(rb"\x1b\[([\d;]+)m", received) for code in re.findall(rb"[34]8;[25]|\d+", codes)
    }


def test_the_curve_falls_on_the_demo_and_then_the_app_is_silent():
    with Terminal() as terminal:
        seen = []
        terminal.until(
            lambda: seen.extend(re.findall(r"held-out RMSE (\d\.\d+)", terminal.text)) or "Coverage" in terminal.text
        )
        assert len(set(seen)) > 3 and float(seen[0]) > float(seen[-1])
        terminal.settle()
        for keys, shown in (("3", "Top 10"), ("y", "Asked the terminal"), ("/", "Find a user")):
            terminal.send(keys)
            terminal.until(shown)
            terminal.settle()
            assert terminal.listen(1.5) == b""
        copied = base64.b64decode(re.search(rb"\x1b\]52;c;([^\a]*)", terminal.received)[1]).decode()
        assert len(copied.splitlines()) == 11
        assert b"38;2;" not in terminal.received  # this terminal has 256 colours


@pytest.mark.parametrize(
    ("flags", "env"), [(["--ascii"], {}), ([], {"LC_ALL": "C"}), ([], {"LC_ALL": "", "LC_CTYPE": "", "LANG": ""})]
)
def test_ascii_alone(shop, flags, env):
    with Terminal(shop, *flags, env=env, size=(160, 48)) as terminal:
        terminal.until("by Implicit ALS")
        steps = [
            ("1", "Genres"),
            ("2", "held-out"),
            ("4", "Map of"),
            ("l", "Nearest"),
            ("5", "Best for"),
            ("6", "Rate a few"),
        ]
        for keys, shown in [
            *steps,
            ("/", "Type a title"),
            ("amelie", "Amelie"),
            ("\r", "loved it"),
            ("5", "For you"),
            (":", "Tour"),
        ]:
            terminal.send(keys)
            terminal.until(shown)
        assert terminal.received.isascii()


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "xterm"}])
def test_few_colours(shop, env):
    with Terminal(shop, env=env) as terminal:
        terminal.until("Coverage")
        used = colours(terminal.received)
        assert not {code for code in used if b";" in code}
        assert b"30" not in used  # black would vanish on a dark terminal
        assert b"7" in used  # the cursor is reversed
        assert bool(used & {b"33", b"36"}) == ("NO_COLOR" not in env)


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGHUP])
def test_each_ending_restores_the_terminal_and_loses_nothing(shop, ending):
    with Terminal(shop) as terminal:
        terminal.until("Coverage")
        terminal.settle()
        steps = [
            ("6", "Rate a few"),
            ("", "most popular"),
            ("\r", "loved it"),
            ("4", "Your ratings: 1"),
            ("2jj\r", "Passes over"),
        ]
        for keys, shown in [*steps, ("", "enter OK"), ("99999\r", "t Train"), ("ppt", "Funk SVD: ")]:
            terminal.send(keys)
            terminal.until(shown)
        terminal.send(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        assert terminal.end() == 0
        assert termios.tcgetattr(terminal.slave) == terminal.modes
        for mode in (b"1049", b"1000"):  # the other screen, and the mouse
            assert terminal.received.rfind(b"\x1b[?%bl" % mode) > terminal.received.rfind(b"\x1b[?%bh" % mode)
    assert len(list(fs.Runs())) == 4
    assert list(Profile(str(shop)).read().values()) == [4]


def test_the_app_leaves_with_its_terminal(shop):
    with Terminal(shop, controlling=False) as terminal:
        terminal.until("held-out")
        terminal.vanish()
        assert terminal.process.wait(10) == 1


def test_ctrl_z_suspends(shop):
    with Terminal(shop) as terminal:
        terminal.until("held-out")
        terminal.send("\x1a")
        terminal.until(lambda: psutil.Process(terminal.process.pid).status() == psutil.STATUS_STOPPED)
        assert termios.tcgetattr(terminal.slave) == terminal.modes
        terminal.process.send_signal(signal.SIGCONT)
        terminal.until(lambda: termios.tcgetattr(terminal.slave) != terminal.modes)
        terminal.send("1")
        terminal.until("sparsity")


def test_a_crash_prints_no_user_data(shop):
    script = (
        "from factorscope_tui import cli; from factorscope_tui.panes.data import DataPane as P\n"
        "P.action_details = lambda pane: {}[pane.data.ratings.catalog['title'][1]]\ncli.main()"
    )
    with Terminal(shop, command=[sys.executable, "-c", script]) as terminal:
        terminal.until("held-out")
        terminal.send("1")
        terminal.until("sparsity")
        terminal.send("i")
        assert terminal.end() == 1
        after = terminal.received.split(b"\x1b[?1049l")[-1].decode()
        assert "crashed with KeyError" in after and "REC" not in after and "shop" not in after


def test_the_frame_is_painted_before_the_engine_is_imported():
    script = (
        "import os, sys; from factorscope_tui import cli; from factorscope_tui.workbench import actions\n"
        "heavy = {'numpy', 'pandas', 'scipy', 'numba'}\n"
        "actions.Workbench.open = lambda *_: os._exit(10 + len(heavy & set(sys.modules)))\ncli.main()"
    )
    with Terminal(command=[sys.executable, "-c", script]) as terminal:
        assert terminal.end(60) == 10


def test_a_dumb_terminal_is_pointed_to_the_commands():
    with Terminal(env={"TERM": "dumb"}) as terminal:
        assert terminal.end(60) == 1
        assert b"factorscope stats demo" in terminal.received


def test_a_command_shows_a_progress_bar_on_a_terminal():
    with Terminal("train", "demo", "--model", "funk") as terminal:
        assert terminal.end(180) == 0
        assert b"Funk SVD: " in terminal.received and "rmse" in terminal.text


def test_keys_that_come_in_one_burst_go_where_they_were_meant(shop):
    with Terminal(shop) as terminal:
        terminal.until("Coverage")
        terminal.settle()
        terminal.send("5\x1b[D3jj/quit\x1577\rj" + "j" * 400)
        terminal.until("for user 150,")
        terminal.send("k" * 30 + "2jj\r7\r")
        terminal.until(lambda: re.search(r"epochs +7 ", terminal.text))
        terminal.send("3")
        terminal.until("for user 120,")
        for keys, shown in (("m", "most popular"), ("\r5", "For you"), ("ll\r", "Why ")):
            terminal.send(keys)
            terminal.until(shown)


def test_the_screen_can_be_read_in_the_middle_of_a_frame():
    with Terminal(command=["true"]) as terminal:
        terminal.feed("千尋\rx".encode())
        assert terminal.text.startswith("x尋 ")


def test_a_redirected_stderr_is_refused_and_does_not_leave_a_blank_screen(tmp_path):
    log = tmp_path / "errors.log"
    with Terminal(command=["sh", "-c", 'exec "$@" 2>"$0"', log, sys.executable, "-m", "factorscope_tui"]) as terminal:
        assert terminal.end(60) == 1
    assert "a stream is redirected" in log.read_text()
