"""Another library's lists as a run, so that they can be compared with the runs that were trained here."""

import warnings
from dataclasses import replace
from os import PathLike

import pandas as pd

from factorscope.errors import ColdStartWarning, DataError
from factorscope.evaluation.given_lists import lists_of_frame
from factorscope.experiments.run import Run, new_id, now
from factorscope.inference.fitted import Fitted
from factorscope.inference.scorers.given import GivenLists
from factorscope.models.imported import Imported
from factorscope.read.lists import read_lists

_LONGEST = 1_000  # places of a list that are kept, unless the run is evaluated at more


def import_lists(lists: pd.DataFrame | str | PathLike[str], like: Run) -> Run:
    """A run of given lists, evaluated on the split of the run `like`, and as it was. `Runs.keep` stores it.

    `lists` is a table with the columns user, item, and rank or score. A user who has no list scores 0.
    """
    if "users_judged" not in like.metrics:
        raise DataError(f"{like.label} has no ranking metrics to compare with. Name a run with held-out rows (--test).")
    frame, train = lists if isinstance(lists, pd.DataFrame) else read_lists(lists), like.fitted.train
    train, test = train.aligned(like.test)
    scorer = GivenLists(lists_of_frame(frame, train, max(_LONGEST, *like.ks)), train.shape[1])
    run = replace(
        like, id=new_id(Imported.id), model_id=Imported.id, given={}, settings={}, curve=[], seconds=0.0,
        created=now(), name=None, path=None, _fitted=Fitted(train, Imported(), scorer), _train=train, _test=test,
        _given_history=like.given_history,
    )  # fmt: skip
    run.metrics = (evaluation := run.evaluation()).metrics
    assert evaluation.lists
    if unlisted := int((scorer.lists[evaluation.lists.users] < 0).all(axis=1).sum()):
        message = f"{unlisted:,} of the {len(evaluation.lists.users):,} evaluated users have no list, and score 0."
        warnings.warn(message, ColdStartWarning, stacklevel=2)
    return run
