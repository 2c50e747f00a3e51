"""Tables for documents, in Markdown and LaTeX. Users' text is escaped, so it never becomes markup."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd

CONTROLS = r"[\x00-\x1f\x7f-\x9f]"

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, these would be read as arguments of the \\ before them
)


def as_markdown(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    """The notes as a paragraph, then a pipe table."""
    for number, frame in enumerate(frames):
        columns = _columns(frame, escape=_markdown)
        rows = list(zip(*columns.values(), strict=True))
        if not number:
            if notes := frame.attrs.get("notes"):
                yield _markdown(" ".join(notes)) + "\n\n"
            rules = tuple("---:" if _is_numeric(frame[name]) else "---" for name in columns)
            rows = [tuple(map(_markdown, columns)), rules, *rows]
        yield "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_latex(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    """A `table` that needs no package, with the notes as its caption."""
    for number, frame in enumerate(frames):
        columns = _columns(frame, escape=_latex)
        if not number:
            notes, wrapped = frame.attrs.get("notes"), {"settings": r"p{0.35\linewidth}"}
            caption = f"\\caption{{{_latex(' '.join(notes))}}}\n" if notes else ""
            layout = "".join(wrapped.get(name, "r" if _is_numeric(frame[name]) else "l") for name in columns)
            yield f"\\begin{{table}}\n\\centering\n{caption}\\begin{{tabular}}{{{layout}}}\n\\hline\n"
            yield " & ".join(map(_latex, columns)) + " \\\\\n\\hline\n"
        yield "".join(" & ".join(row) + " \\\\\n" for row in zip(*columns.values(), strict=True))
    yield "\\hline\n\\end{tabular}\n\\end{table}\n"


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """With a column of settings as text, such as "factors=32 reg=0.1"."""
    return frame.assign(settings=frame["settings"].map(_settings)) if "settings" in frame else frame


def _settings(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    given = {name: f"{value:g}" if isinstance(value, float) else value for name, value in values.items()}
    return " ".join(f"{name}={value}" for name, value in given.items() if value is not None)


def _columns(frame: pd.DataFrame, escape: Callable[[object], str]) -> dict[str, list[str]]:
    """The cells of each column. A metric takes in the columns of its spread (`_sd`) or interval (`_low`, `_high`)."""
    columns = {name: _cells(column, escape) for name, column in flattened(frame).items()}
    for name in list(columns):
        for suffixes, form in ((["_sd"], "{} " + escape("±") + " {}"), (["_low", "_high"], "{} [{}, {}]")):
            if name in columns and all(f"{name}{suffix}" in columns for suffix in suffixes):
                parts = zip(columns[name], *(columns.pop(f"{name}{suffix}") for suffix in suffixes), strict=True)
                columns[name] = [form.format(*cells) if all(cells) else cells[0] for cells in parts]
    return columns


def _cells(column: pd.Series, escape: Callable[[object], str]) -> list[str]:
    if not pd.api.types.is_float_dtype(column):
        return ["" if absent else escape(value) for value, absent in zip(column, column.isna(), strict=True)]
    whole = (column.dropna() % 1 == 0).all() and (column.abs() > 1).any()  # counts or years, beside a missing one
    return ["" if pd.isna(value) else f"{value:.0f}" if whole else _number(value) for value in column]


def _number(value: float) -> str:
    return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value:z.4f}" if abs(value) < 10 else f"{value:.1f}"


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def _markdown(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", re.sub(CONTROLS, " ", str(text)))


def _latex(text: object) -> str:
    return re.sub(CONTROLS, " ", str(text)).translate(_LATEX)
