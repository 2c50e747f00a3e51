"""The command line. Commands import the engine when they run, so `--help` stays quick."""

import atexit
import gc
import os
import sys
import warnings
from difflib import get_close_matches
from pathlib import Path

import click

from factorscope_tui.cli import (
    axes,
    batch,
    data,
    explain,
    opening,
    options,
    output,
    process,
    query,
    runs,
    train,
    tuning,
    update,
)
from factorscope_tui.text import safe_lines
lazy from factorscope.errors import FactorscopeError


class _Commands(options.StrictGroup):
    """Anything that is not a command is a source to open in the app."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            if args and not Path(args[0]).exists() and (near := get_close_matches(args[0], self.commands, 1, 0.75)):
                raise click.UsageError(
                    f"There is no file or command {args[0]!r}. Did you mean `factorscope {near[0]}`?"
                )
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: output.note(f"Warning: {message}")
                super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            process.end_quietly()
        except MemoryError:
            raise click.ClickException("Out of memory. Use fewer factors, a smaller model or a sample.") from None
        except ValueError as error:
            if not isinstance(error, FactorscopeError):
                raise
            raise click.ClickException(safe_lines(error)) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]}, subcommand_metavar="[SOURCE | COMMAND]"
)
@click.version_option(package_name="factorscope", prog_name="factorscope")
def commands() -> None:
    """A workbench for matrix-factorization recommenders.

    `factorscope [SOURCE] [--ascii]` opens the app, on the demo if no source is named. A source is a file, a
    folder, a zip or a data set's name. The other commands print a table, or JSON with --json.
    """


for _module in (opening, data, train, tuning, update, runs, query, explain, axes, batch):
    for _command in _module.COMMANDS:
        commands.add_command(_command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the engine brings its own threads
    gc.set_threshold(20_000)  # importing pandas makes many objects and no garbage
    atexit.register(gc.freeze)  # and a last collection would walk through them all
    process.unwind_on_signals()
    with process.checked_streams():
        commands(prog_name="factorscope")
