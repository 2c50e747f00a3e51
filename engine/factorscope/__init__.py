"""Matrix-factorization recommenders: load ratings, fit a model, measure it, ask it for lists.

The public names are imported on first use, so that a command pays only for the libraries that it needs.
"""

lazy from factorscope.dataset.ratings import Ratings
lazy from factorscope.dataset.statistics import stats
lazy from factorscope.errors import (
    AmbiguousDataError,
    ClusterError,
    ColdStartWarning,
    DataError,
    DivergedError,
    FactorscopeError,
    LeakWarning,
    SettingError,
    StoreError,
    TooLargeError,
    UnknownIdError,
    UpdateWarning,
)
lazy from factorscope.evaluation.report import Evaluation, evaluate
lazy from factorscope.evaluation.split import Split
lazy from factorscope.experiments.batch.job import BatchResult, batch
lazy from factorscope.experiments.comparison import compare, compare_runs
lazy from factorscope.experiments.differences import differences
lazy from factorscope.experiments.importing import import_lists
lazy from factorscope.experiments.run import Run
lazy from factorscope.experiments.runs import Runs
lazy from factorscope.experiments.sweeping import sweep
lazy from factorscope.experiments.training import Training
lazy from factorscope.experiments.tuning import Tuning, tune
lazy from factorscope.experiments.updating import update
lazy from factorscope.explore.advice import dial, worth_rating
lazy from factorscope.explore.baskets import bought_together
lazy from factorscope.explore.factorization import describe_factors
lazy from factorscope.explore.history import read_history
lazy from factorscope.explore.outliers import anomalies
lazy from factorscope.explore.prices import Market
lazy from factorscope.explore.projection import factors, project
lazy from factorscope.explore.titles import Titles
lazy from factorscope.inference.explanation import Attribution, Explanation
lazy from factorscope.inference.fitted import Fitted
lazy from factorscope.inference.query import Query
lazy from factorscope.inference.scorers.base import Scorer, stored_as
lazy from factorscope.inference.scorers.factors import Factors
lazy from factorscope.models.als import ALS
lazy from factorscope.models.base.factor import Contributions, FactorModel
lazy from factorscope.models.base.model import Model
lazy from factorscope.models.base.settings import setting
lazy from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
lazy from factorscope.models.baselines import Baseline, Bias, Mean, Popular, Random
lazy from factorscope.models.bayes import BayesianMF
lazy from factorscope.models.blend import Blend
lazy from factorscope.models.bpr import BPR
lazy from factorscope.models.content import Content
lazy from factorscope.models.ease import EASE
lazy from factorscope.models.funk import FunkSVD
lazy from factorscope.models.ials import ImplicitALS
lazy from factorscope.models.knn import ItemKNN
lazy from factorscope.models.recency import BuyAgain, Trending
lazy from factorscope.models.registry import MODELS, create, load_model, register
lazy from factorscope.models.svd import TruncatedSVD
lazy from factorscope.models.tower import TwoTower
lazy from factorscope.read.loading import load
lazy from factorscope.store.export import export

__all__ = [
    "ALS", "BPR", "EASE", "MODELS", "AmbiguousDataError", "Attribution", "Baseline", "BatchResult", "BayesianMF",
    "Bias", "Blend", "BuyAgain", "ClusterError", "ColdStartWarning", "Content", "Contributions", "DataError",
    "DivergedError", "Evaluation", "Explanation", "FactorModel", "Factors", "FactorscopeError", "Fitted", "FunkSVD",
    "ImplicitALS", "ItemKNN", "LeakWarning", "Market", "Mean", "Model", "Popular", "Query", "Random", "Ratings",
    "Run", "Runs", "Scorer", "SearchAxis", "SearchSpace", "SettingError", "Split", "Step", "StoreError", "Titles",
    "TooLargeError", "Training", "Trending", "TruncatedSVD", "Tuning", "TwoTower", "UnknownIdError", "UpdateWarning",
    "anomalies", "batch", "bought_together", "compare", "compare_runs", "create", "describe_factors", "dial",
    "differences", "evaluate", "export", "factors", "import_lists", "load", "load_model", "project", "read_history",
    "register", "setting", "stats", "stored_as", "sweep", "tune", "update", "worth_rating",
]  # fmt: skip
