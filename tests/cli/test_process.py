"""A command as a process: its options, streams and signals, and models from other packages."""

import signal
import subprocess
import sys
from pathlib import Path

import click
import pytest

import factorscope as fs
from factorscope_tui.cli import commands
from tests.cli.test_commands import ask, call
from tests.terminal import FACTORSCOPE, Terminal


def every_command(group=commands, *path):
    for name, command in group.commands.items():
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from every_command(command, *path, name)


@pytest.mark.parametrize("path", dict(every_command()), ids="-".join)
def test_a_repeated_option_is_used_or_refused(path):
    for option in dict(every_command())[path].params:
        if isinstance(option, click.Option) and not option.multiple and not option.is_flag:
            once = [option.opts[0], *["1"] * option.nargs]
            done = call(" ".join([*path, *once, *once]))
            assert done.exit_code == 2 and "given 2 times" in done.stderr, option.name


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train demo --model als --set reg=1 --set reg=2", "two values"),
        ("recommend x --user 1 --include-seen --exclude-seen", "2 times"),
        ("compare demo --folds 3 --test 0.3", "Leave out --test"),
        ("compare demo --windows 3 --test-file demo", "Leave out --test-file"),
        ("train demo --model als --windows 3 --name x", "keep no run"),
        ("train demo --model als --history demo", "--test-file"),
        ("train demo --model als -o t.xyz", ".tex"),
        ("recommend x --user 1 --columns a,b", "--history"),
        ("runs --json delete x", "after `delete`"),
        ("runs --json --format csv", "does not go with"),
        ("sweep demo --model als --setting reg --set reg=1", "--values"),
    ],
)
def test_no_option_is_dropped(line, cause):
    done = call(line)
    assert done.exit_code != 0 and cause in done.stderr and ask("runs") == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["--help >/dev/full", "datasets --json >/dev/full", "datasets >&-"])
def test_output_that_cannot_be_written_is_an_error(line):
    done = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *FACTORSCOPE], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Error: ") and len(done.stderr.splitlines()) == 1


def with_command(body):
    """The command line, with a command `extra` that runs `body`."""
    script = (
        "import time\nfrom factorscope_tui import cli\nfrom factorscope_tui.cli import output\n"
        f"@cli.commands.command()\ndef extra():\n{body}\ncli.main()"
    )
    return [sys.executable, "-c", script, "extra"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_unwinds_a_command(number):
    command = with_command("  try: print('ready', flush=True); time.sleep(60)\n  finally: print('unwound')")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.communicate() == ("unwound\n", "") and process.returncode == 128 + number


def test_a_long_wait_shows_progress():
    with Terminal(command=with_command("  with output.progress('Thinking'): time.sleep(60)")) as terminal:
        terminal.until("Thinking")


PLUGIN = """
from dataclasses import dataclass
import factorscope as fs

@dataclass(kw_only=True, eq=False, repr=False)
class Mine(fs.ALS):
    "ALS of another package"
"""


def test_an_installed_model_works_in_every_command(frame, tmp_path):
    frame.to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "mine.py").write_text(PLUGIN)
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[factorscope.models]\nmine = mine:Mine\n")
    fit, (user, item) = "r.csv --model mine --set factors=4 --set epochs=2", frame.iloc[0, :2].astype(int)
    lines = [
        "models mine", f"train {fit} --name m", "compare r.csv --models mine", f"tune {fit} --trials 2",
        f"sweep {fit} --setting reg --values 1", "recommend m --all", f"predict m --user {user} --item {item}",
        "similar m --all", f"explain m --user {user} --item {item}", "map m", "factors m", "axes m", "dial m",
        "runs --format csv", "runs compare m", "runs diff m m",
    ]  # fmt: skip
    script = f"from factorscope_tui import cli\nfor line in {lines}: cli.commands(line.split(), standalone_mode=False)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [run.model_id for run in fs.Runs()].count("mine") == 3
    assert "not installed" in call("recommend m --all").stderr
