"""Every model, by its id."""

from collections.abc import Mapping
from typing import Any

from factorscope.errors import SettingError
from factorscope.models.als import ALS
from factorscope.models.base.model import Model
from factorscope.models.baselines import Bias, Mean, Popular, Random
from factorscope.models.bayes import BayesianMF
from factorscope.models.blend import Blend
from factorscope.models.bpr import BPR
from factorscope.models.ease import EASE
from factorscope.models.funk import FunkSVD
from factorscope.models.ials import ImplicitALS
from factorscope.models.knn import ItemKNN
from factorscope.models.svd import TruncatedSVD

_ALL: tuple[type[Model], ...] = (
    FunkSVD,
    ALS,
    ImplicitALS,
    TruncatedSVD,
    BPR,
    ItemKNN,
    EASE,
    BayesianMF,
    Blend,
    Mean,
    Bias,
    Popular,
    Random,
)
MODELS = {model.id: model for model in _ALL}


def create(model: str | Model | type[Model], settings: Mapping[str, Any] | None = None) -> Model:
    """A new model from an id, a class or another model, and settings, which may be text as people type it."""
    if isinstance(model, Model):
        settings = model.given | dict(settings or {})
    if not isinstance(model, str):
        model = model.id
    if (kind := MODELS.get(model.strip().lower())) is None:
        raise SettingError(f"There is no model {model!r}. The models are: {', '.join(MODELS)}.")
    declared, values = kind.declared(), {}
    for name, value in (settings or {}).items():
        if name not in declared:
            known = f"Its settings are: {', '.join(declared)}." if declared else "It has none."
            raise SettingError(f"{kind.title} has no setting {name!r}. {known}")
        values[name] = declared[name].parse(value) if isinstance(value, str) else value
    return kind(**values)
