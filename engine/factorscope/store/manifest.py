"""The schema of `manifest.json` in format 2. These names are the format: see docs/runs.md."""

from typing import Any, NotRequired, TypedDict

from msgspec import Struct

FORMAT, VERSION = "factorscope", 2

type Settings = dict[str, int | float | str | None]


class StoredScale(Struct):
    lowest: float
    highest: float
    step: float
    zero_stars: float
    liked_from: float
    mean: float
    deviation: float


class StoredTable(Struct):
    """An Arrow file whose row r has the id with code r in its first column, and that id's features in the others."""

    file: str
    kinds: dict[str, str] | None = None  # None if there is no feature table
    title: str | None = None
    group: str | None = None


class StoredRule(Struct):
    by: str
    test: float
    seed: int
    at: int | None


class StoredMatrix(Struct):
    """Names of npy files: the users × items matrix in CSR form, with each pair once."""

    indptr: str
    items: str
    values: str


class StoredEvents(Struct):
    """Names of npy files: columns with a row for each event, in the order of the source."""

    users: str
    items: str
    values: str
    times: str | None = None
    types: str | None = None  # codes into `type_names`
    type_names: list[str] = []
    baskets: str | None = None
    distinct: bool = False  # whether it is known that no pair repeats


class StoredData(Struct):
    name: str
    kind: str
    users: StoredTable
    items: StoredTable
    matrix: StoredMatrix
    events: StoredEvents | None = None  # None if they are just the matrix's cells
    counts: dict[str, str] = {}  # npy files with what would otherwise take a pass over all events
    scale: StoredScale | None = None
    repeats: bool = False
    ordered: bool = False
    filters: list[dict[str, Any]] = []
    split: StoredRule | None = None


class SplitKey(TypedDict):
    """What tells one split from another."""

    fingerprint: str
    test: float
    by: str
    seed: int | None
    train: int
    users: int
    items: int
    at: NotRequired[int]
    repeats: NotRequired[bool]
    history: NotRequired[str]  # its fingerprint


class StoredRun(Struct):
    source: str
    split: SplitKey
    k: int
    liked: float | None
    curve: list[tuple[int, float | None, float | None]]
    metrics: dict[str, int | float]
    seconds: float
    created: str
    held_out: str = ""  # how the test rows were held out, in words
    filters: list[dict[str, Any]] = []
    options: dict[str, Any] = {}  # of the lists that were evaluated


class Manifest(Struct):
    format: str
    version: int
    model: str
    given: Settings
    settings: Settings
    train: StoredData
    scorer: dict[str, Any]
    test: StoredData | None = None
    run: StoredRun | None = None
    history: StoredData | None = None  # the events that a run's lists were evaluated from, if not the training ones
