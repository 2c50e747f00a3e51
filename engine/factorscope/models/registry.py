"""Every model by its id: the built-in ones, those of installed packages, and those that a program registers."""

import re
import warnings
from collections.abc import Mapping
from importlib.metadata import entry_points
from inspect import isabstract
from os import PathLike
from pathlib import Path
from typing import Any

from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError, StoreError
from factorscope.inference.fitted import Fitted
from factorscope.models.als import ALS
from factorscope.models.base.model import Model
from factorscope.models.baselines import Bias, Mean, Popular, Random
from factorscope.models.bayes import BayesianMF
from factorscope.models.blend import Blend
from factorscope.models.bpr import BPR
from factorscope.models.content import Content
from factorscope.models.ease import EASE
from factorscope.models.funk import FunkSVD
from factorscope.models.ials import ImplicitALS
from factorscope.models.imported import Imported
from factorscope.models.knn import ItemKNN
from factorscope.models.recency import BuyAgain, Trending
from factorscope.models.svd import TruncatedSVD
from factorscope.models.tower import TwoTower
lazy from factorscope.store import archive, models

ENTRY_POINTS = "factorscope.models"

_BUILT_IN: tuple[type[Model], ...] = (
    FunkSVD,
    ALS,
    ImplicitALS,
    TruncatedSVD,
    BPR,
    ItemKNN,
    EASE,
    BayesianMF,
    Content,
    TwoTower,
    Blend,
    Mean,
    Bias,
    Popular,
    Trending,
    BuyAgain,
    Random,
)
MODELS = {model.id: model for model in _BUILT_IN}


def register[Class: type[Model]](model: Class) -> Class:
    """Make a subclass of `fs.Model` known by its `id` to `create`, `compare`, `tune` and stored runs.

    Returns the class, so that this can be a decorator. To reach the CLI and the app too, a package names the class
    in the entry-point group "factorscope.models".
    """
    if not isinstance(model, type) or not issubclass(model, Model):
        raise SettingError(f"register takes a subclass of fs.Model, not {model!r}.")
    if isabstract(model) or not hasattr(model, "gives"):
        lacking = ", ".join(sorted(model.__abstractmethods__)) or "gives"
        raise SettingError(f"{model.__name__} cannot be registered until it defines {lacking}.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", model.id):  # it becomes part of a run's file name
        raise SettingError(f"{model.id!r} will not do as a model's id. Use small letters, digits, - and _.")
    taken = Imported if model.id == Imported.id else MODELS.get(model.id, model)
    if (taken.__module__, taken.__qualname__) != (model.__module__, model.__qualname__):
        raise SettingError(f"The id {model.id!r} belongs to {taken.__name__}. Give {model.__name__} an id of its own.")
    MODELS[model.id] = model
    return model


def create(model: str | Model | type[Model], settings: Mapping[str, Any] | None = None) -> Model:
    """A new, unfitted model from an id, a class or another model, and settings, which may be text as typed."""
    if isinstance(model, Model):
        return create(type(model), model.given | dict(settings or {}))
    if (kind := MODELS.get(model.strip().lower()) if isinstance(model, str) else model) is None:
        raise SettingError(f"There is no model {model!r}. The models are: {', '.join(MODELS)}.")
    declared, values = kind.declared(), {}
    for name, value in (settings or {}).items():
        if name not in declared:
            known = f"Its settings are: {', '.join(declared)}." if declared else "It has none."
            raise SettingError(f"{kind.title} has no setting {name!r}. {known}")
        values[name] = declared[name].parse(value) if isinstance(value, str) else value
    return kind(**values)


def stored_kind(model_id: str) -> type[Model] | None:
    """The class behind the id in a stored file, or None if it is not installed."""
    return Imported if model_id == Imported.id else MODELS.get(model_id)


def load_model(path: str | PathLike[str], train: Ratings | None = None, *, mapped: bool = False) -> Model:
    """The model that `model.save` wrote, or the model of a run's file.

    `train` saves reading the training events, where the caller has the same ones already. `mapped` memory-maps the
    large arrays, which is instant at any size, but tests no checksum and needs the file to stay as it is.
    """
    with archive.opened(Path(path)) as (members, manifest):
        if (kind := stored_kind(manifest.model)) is None:
            raise StoreError(
                f"{path} holds the model {manifest.model!r}, which is not installed. Install the package that "
                "provides it, or call fs.register on its class first."
            )
        train, scorer = models.read(members, manifest, train, mapped)
        fitted = Fitted(train, create(kind, manifest.settings), scorer)
        return create(kind, manifest.given).with_fitted(fitted)


def _register_installed() -> None:
    """One broken package must not take the other models with it."""
    for point in entry_points(group=ENTRY_POINTS):
        try:
            register(point.load())
        except Exception as error:
            warnings.warn(f"The model {point.name!r} ({point.value}) cannot be loaded: {error}", stacklevel=1)


_register_installed()
