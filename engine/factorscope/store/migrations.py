"""Older formats, rewritten in memory to the current one. The user's file is never changed."""

from collections.abc import Callable
from typing import Any

type Json = dict[str, Any]

# The keys are the class names that format 1 wrote into users' files, so they must stay as they are.
_SCORERS_1 = {
    "Factors": "factors",
    "Spectral": "svd",
    "Posterior": "posterior",
    "DenseWeights": "dense-weights",
    "ThinWeights": "low-rank-weights",
    "SparseWeights": "sparse-weights",
    "Lottery": "random",
    "Blended": "product-blend",
}
_FIELDS_1 = {"P": "user_vectors", "Q": "item_vectors", "squares": "sum_of_squares", "W": "weights", "L": "factor"}
_KINDS_1 = {"title": "text", "year": "number", "genres": "tags", "imdb": "unused"}


def _from_1(manifest: Json) -> Json:
    """Format 1 has no times and no order, its two sides have vocabularies of their own, and its names are code's."""
    sides = {side: _data_from_1(manifest[side]) for side in ("train", "test") if side in manifest}
    if run := manifest.get("run"):
        run["held_out"] = "by time" if run["split"]["by"] == "time" else "at random"
        rule = {key: run["split"][key] for key in ("by", "test")} | {"seed": run["split"]["seed"] or 0, "at": None}
        sides = {side: data | {"split": rule} for side, data in sides.items()}
    if manifest["model"] == "blend":  # its scorer keeps the value
        for settings in (manifest["given"], manifest["settings"]):
            settings.pop("novelty", None)
    return manifest | sides | {"version": 2, "scorer": _value_from_1(manifest["scorer"])}


def _data_from_1(data: Json) -> Json:
    rows, scale = data["rows"], data["scale"]
    files = {new: rows[old]["file"] for new, old in (("indptr", "starts"), ("items", "columns"), ("values", "values"))}
    return {
        "name": data["name"],
        "kind": data["kind"],
        "users": {"file": data["users"]},
        "items": {"file": data["items"], "kinds": _KINDS_1, "title": "title", "group": "genres"},
        "matrix": files,
        "scale": scale
        and {
            "lowest": scale["low"],
            "highest": scale["high"],
            "step": scale["step"],
            "zero_stars": scale["low"] - scale["step"],
            "liked_from": scale["liked"],
            "mean": scale["mean"],
            "deviation": scale["spread"],
        },
    }


def _value_from_1(value: Any) -> Any:
    if not isinstance(value, dict) or value["type"] == "array":
        return value
    parts = {name: _value_from_1(part) for name, part in value.items() if name != "type"}
    if value["type"] == "Rows":
        return {"type": "csr", "indptr": parts["starts"], "indices": parts["columns"], "values": parts["values"]}
    if value["type"] == "dict":
        return {"type": "map", "entries": parts}
    return {"type": _SCORERS_1[value["type"]], "fields": {_FIELDS_1.get(name, name): parts[name] for name in parts}}


_FROM_VERSION: dict[int, Callable[[Json], Json]] = {1: _from_1}


def migrated(manifest: Json) -> Json:
    """A manifest of any version up to the current one, in the current one."""
    while manifest["version"] in _FROM_VERSION:
        manifest = _FROM_VERSION[manifest["version"]](manifest)
    return manifest
