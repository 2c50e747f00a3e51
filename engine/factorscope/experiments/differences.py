"""How two runs differ: in their metrics, beyond noise, and in their settings."""

from factorscope.evaluation.significance import Difference, paired_differences
from factorscope.experiments.comparison import require_comparable
from factorscope.experiments.run import Run
from factorscope.models.base.settings import Value


def differences(first: Run, second: Run, seed: int = 0) -> list[Difference]:
    """The difference in RMSE and in NDCG, where both runs have them, each with its interval and a verdict."""
    require_comparable([first, second])
    return paired_differences(first.evaluation(), second.evaluation(), (first.label, second.label), seed)


def differing_settings(first: Run, second: Run) -> dict[str, tuple[Value | None, Value | None]]:
    both = {name: (first.settings.get(name), second.settings.get(name)) for name in first.settings | second.settings}
    return {name: pair for name, pair in both.items() if pair[0] != pair[1]}
