"""The folder in which runs are kept, and found by id or by name."""

import json
import secrets
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from factorscope.errors import StoreError
from factorscope.experiments.run import Run
from factorscope.store import archive, atomic
from factorscope.store.manifest import StoredRun
from factorscope_data import folders
lazy from factorscope.evaluation.split import Split
lazy from factorscope.store.models import write

_LONGEST_NAME = 64


class Runs:
    """The folder of runs: `ID.run` for each, and `ID.name` for those with a name."""

    def __init__(self, folder: Path | None = None, *, mapped: bool = False) -> None:
        """`mapped` suits a few questions to a large run: see `load_model`."""
        self.folder, self.mapped = folder or folders.home() / "runs", mapped
        self.problems: list[str] = []  # about the files that the last listing could not read

    def __iter__(self) -> Iterator[Run]:
        """Oldest first."""
        runs, self.problems = [], []
        for path in self.folder.glob("*.run"):
            try:
                runs.append(self._read(path))
            except StoreError as error:
                self.problems.append(str(error))
        return iter(sorted(runs, key=lambda run: run.created))

    def __getitem__(self, wanted: str) -> Run:
        """A run by its id or its name."""
        return self._read(self.path_of(wanted))

    def on(self, split: Split) -> list[Run]:
        """The runs that were trained and tested on the same rows."""
        return [run.sharing(split) for run in self if run.split == split.key]

    def grouped(self) -> list[list[Run]]:
        """The runs, in groups whose metrics can be compared. The group with the latest run comes last."""
        groups: dict[str, list[Run]] = {}
        for run in self:
            groups.setdefault(run.protocol, []).append(run)
        return sorted(groups.values(), key=lambda group: group[-1].created)

    def keep(self, run: Run, name: str | None = None, replace: bool = False) -> Run:
        """Write a run. With `replace`, a name in use moves here, and the run that had it stays, unnamed."""
        with atomic.locked(self.folder):
            if name is not None:
                self.check_name(name, replace)
            while (path := self.folder / f"{run.id}.run").exists():
                run.id += secrets.token_hex(1)
            record = StoredRun(**{key: getattr(run, key) for key in StoredRun.__struct_fields__})
            write(path, run.fitted, run.given, record, run.test, run.given_history)
            run.path = path
            if name is not None:
                self._name(path, name)
                run.name = name.strip()
        return run

    def rename(self, wanted: str, name: str, replace: bool = False) -> None:
        with atomic.locked(self.folder):
            path = self.path_of(wanted)
            if self._names().get(name.strip()) != path:
                self.check_name(name, replace)
                self._name(path, name)

    def delete(self, wanted: str) -> None:
        with atomic.locked(self.folder):
            (path := self.path_of(wanted)).unlink()
            path.with_suffix(".name").unlink(missing_ok=True)

    def check_name(self, name: str, replace: bool = False) -> None:
        name = name.strip()
        if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or {"/", "\\"} & set(name) or name in "..":
            raise StoreError(f"{name[:70]!r} will not do as a name. Use 1 to {_LONGEST_NAME} characters, and no slash.")
        if name in self._ids() or (name in self._names() and not replace):
            raise StoreError(f"The name {name!r} is in use. Pick another, or move it here with --replace.")

    def _name(self, path: Path, name: str) -> None:
        earlier = self._names().get(name.strip())
        atomic.write_json(path.with_suffix(".name"), name.strip())
        if earlier:
            earlier.with_suffix(".name").unlink()

    def _ids(self) -> dict[str, Path]:
        return {path.stem: path for path in self.folder.glob("*.run")}

    def _names(self) -> dict[str, Path]:
        return {name: path for path in self._ids().values() if (name := _name_of(path))}

    def path_of(self, wanted: str) -> Path:
        known = self._ids() | self._names()
        if wanted.strip() not in known:
            near = get_close_matches(wanted, known, cutoff=0.4)
            hint = f"Nearest: {', '.join(near)}." if near else "`factorscope runs` lists them."
            raise StoreError(f"There is no run {wanted!r}. {hint}")
        return known[wanted.strip()]

    def _read(self, path: Path) -> Run:
        with archive.opened(path) as (_, manifest):
            if manifest.run is None:
                raise ValueError("it holds a model and no run")
            recorded = {key: getattr(manifest.run, key) for key in StoredRun.__struct_fields__}
            model = manifest.model, manifest.given, manifest.settings
            return Run(path.stem, *model, **recorded, name=_name_of(path), path=path, mapped=self.mapped)


def _name_of(path: Path) -> str | None:
    try:
        return str(json.loads(path.with_suffix(".name").read_bytes()))
    except OSError, ValueError:
        return None
