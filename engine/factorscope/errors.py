"""Errors that a user can mend. Each message names the cause and the next step."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple


class FactorscopeError(ValueError):
    """The base of every such error; the CLI and the app show its message, with no traceback."""


class DataError(FactorscopeError):
    """The data cannot be read, or does not suit what was asked of it."""


class Answer(NamedTuple):
    """One way to read an ambiguous source."""

    label: str
    options: dict[str, str]  # keyword arguments of `load`, as the command line spells their values

    @property
    def command_line(self) -> str:
        """The options as they are typed, such as `--missing=-1`."""
        return " ".join(
            f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
            for name, value in self.options.items()
        )


class AmbiguousDataError(DataError):
    """The data can be read in more than one way. Loading it again with an answer's options settles which."""

    def __init__(self, question: str, answers: Sequence[Answer]) -> None:
        super().__init__(question, tuple(answers))
        self.question, self.answers = question, tuple(answers)

    def __str__(self) -> str:
        choices = "".join(f"\n  {answer.command_line}   ({answer.label})" for answer in self.answers)
        return f"{self.question}\nAdd one of these options (in Python, the same keyword of fs.load):{choices}"


class SettingError(FactorscopeError):
    """A model, setting or option is unknown or out of range."""


class UnknownIdError(FactorscopeError, LookupError):
    """A user or item is not in the data."""


class DivergedError(FactorscopeError):
    """Training ran off to infinity."""


class TooLargeError(FactorscopeError):
    """The job is past a stated limit, or would not fit in memory."""


class StoreError(FactorscopeError):
    """Something cannot be written, or what was stored cannot be found or read."""


class ClusterError(FactorscopeError):
    """The cluster cannot be reached or used."""


class ColdStartWarning(UserWarning):
    """Some predictions were for users or items that the model has not seen."""


class UpdateWarning(UserWarning):
    """An update had to train from scratch, or was given events that the model has already."""


class LeakWarning(UserWarning):
    """A model is measured on rows that it was trained on."""
