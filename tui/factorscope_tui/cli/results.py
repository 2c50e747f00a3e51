"""Tables of metrics: always with the baselines, the split, and first any caution about too few users."""

from collections.abc import Iterable, Sequence
from typing import Any

lazy import pandas as pd

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import output

_USUAL = ("rmse", "ndcg", "precision", "recall", "coverage")


def show_models(table: pd.DataFrame, metrics: Sequence[str], to: output.Destination) -> None:
    """A result of `compare` or `compare_runs`, with a row for each model."""
    caution(table.attrs["caution"], to)
    rows = text.records(table)
    if to.as_json:
        output.value([_only(row, metrics) for row in rows] if metrics else rows)
    elif to.prints_text:
        shown = _columns(table, metrics or _USUAL, "_sd")
        rows = [row for row in rows if not row.keys().isdisjoint([*shown, "error"])]
        output.rows(rows, _present(table, ["model", "name", *shown, "seconds", "run", "error"]))
        print("", *(text.safe(one) for one in table.attrs["notes"] if one != table.attrs["caution"]), sep="\n")
        for label, shares in table.attrs.get("signal_shares", {}).items():
            print(text.safe(f"The signals of {label}: {_shares(shares)}."))
    export(table, metrics, to)


def summary(run: fs.Run, table: pd.DataFrame) -> dict[str, Any]:
    """What --json gives for a new run."""
    shares = run.signal_shares
    return run.summary() | {"baselines": baselines(table)} | ({"signal_shares": shares} if shares else {})


def show_run(run: fs.Run, split: str, table: pd.DataFrame, metrics: Sequence[str]) -> None:
    """One run's facts, then a row for each metric, with a column for each row of its `compare_runs`."""
    facts = {"run": run.label, "model": run.model_id, "settings": run.settings, "split": split}
    filters = " ".join(map(text.settings, run.filters))
    optional = {"filters": filters, "signals": _shares(run.signal_shares)}
    output.facts(facts | {name: fact for name, fact in optional.items() if fact} | {"time": text.seconds(run.seconds)})
    if run.metrics:
        print()
        beside = {run.model_id: run.metrics} | {
            model: found for model, found in baselines(table).items() if model != run.model_id
        }
        names = dict.fromkeys(
            name for found in beside.values() for name in (_only(found, metrics) if metrics else found)
        )
        output.rows([{"measure": name} | {model: beside[model].get(name) for model in beside} for name in names])


def beside_baselines(run: fs.Run, to: output.Destination, threads: int | None) -> pd.DataFrame:
    with output.progress("Evaluating the baselines"):
        return fs.compare_runs([run], intervals=to.is_export, baselines=True, threads=threads)


def baselines(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """The metrics of each baseline in a table, by its id."""
    found = {
        row["model"]: {name: value for name, value in row.items() if _is_metric(name) and not _is_spread(name)}
        for row in text.records(table)
        if "run" not in row or getattr(fs.MODELS.get(row["model"]), "baseline", False)
    }
    return {model: metrics for model, metrics in found.items() if metrics}


def caution(sentence: str | None, to: output.Destination) -> None:
    if sentence and to.prints_text:
        print(sentence, end="\n\n")
    elif sentence:
        output.note(sentence)


def export(table: pd.DataFrame, metrics: Sequence[str], to: output.Destination) -> None:
    """Unless `metrics` are named, a document gets the usual ones, and a file for programs gets every column."""
    if not to.is_export:
        return
    if metrics or to.is_document:
        shown = _columns(table, metrics or _USUAL, "_sd", "_low", "_high")
        has_figures = table[_present(table, [*shown, "error"])].notna().any(axis=1)
        table = table.loc[has_figures, _present(table, ["group", "model", "name", *shown, "settings", "error"])]
    if not to.is_document and not to.prints_text:
        output.note("\n".join(one for one in table.attrs["notes"] if one != table.attrs["caution"]))
    output.write(table, to._replace(as_json=False))


def _shares(signals: dict[str, float]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in signals.items() if share >= 0.005)


def _columns(table: pd.DataFrame, metrics: Sequence[str], *suffixes: str) -> list[str]:
    """The columns of some metrics at every k, each followed by those that have one of the suffixes."""
    names = [name for metric in metrics for name in table if name.partition("@")[0] == metric and not _is_spread(name)]
    return _present(table, (name + suffix for name in names for suffix in ("", *suffixes)))


def _present(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if name in table and table[name].notna().any()]


def _only(row: dict[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    """Without the metrics that were not asked for."""
    return {
        name: value
        for name, value in row.items()
        if not _is_metric(name) or name.partition("@")[0].partition("_")[0] in metrics
    }


def _is_metric(name: str) -> bool:
    return "@" in name or name.startswith(("rmse", "mae"))


def _is_spread(name: str) -> bool:
    return name.endswith(("_sd", "_low", "_high"))
