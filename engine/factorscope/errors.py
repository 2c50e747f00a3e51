"""Errors that a user can mend. Each message names the cause and the next step."""


class FactorscopeError(ValueError):
    """The base of every such error; the CLI and the app show its message, with no traceback."""


class DataError(FactorscopeError):
    """The data cannot be read, or does not suit what was asked of it."""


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


class LeakWarning(UserWarning):
    """A model is measured on rows that it was trained on."""
