"""The command that opens the app."""

import os
import sys

import click

from factorscope_tui import text
from factorscope_tui.cli import sources
from factorscope_tui.source import Source
lazy from factorscope_tui.launch import launch


@click.command("open")
@sources.source(split=True, required=False)
@click.option(
    "--ascii", "ascii_only", is_flag=True, help="Send ASCII alone.  [default: on, unless the locale is UTF-8]"
)
def open_app(source: Source, ascii_only: bool) -> None:
    """Open the app. The word `open` may be left out."""
    _require_terminal()
    launch(source, ascii_only or not text.speaks_utf8())


def _require_terminal() -> None:
    streams = sys.stdin, sys.stdout, sys.stderr  # Textual draws on stderr
    if not all(stream.isatty() for stream in streams) or os.environ.get("TERM", "dumb") in ("dumb", "unknown", ""):
        raise click.ClickException(
            "The app needs a terminal, and here a stream is redirected or TERM=dumb. Over SSH, use `ssh -t`. "
            "These work anywhere: `factorscope stats demo`, `factorscope train demo --model funk`, "
            "`factorscope --help`."
        )


COMMANDS = [open_app]
