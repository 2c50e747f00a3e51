"""Prints the seconds of one epoch of RecTools' SASRec on a sequence file. It runs in the peers' own environment."""

import logging
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def main(path):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(2)
    lines = (line.split() for line in Path(path).read_text().splitlines())
    rows = [(user, item, place) for user, *items in lines for place, item in enumerate(items[:-2])]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "datetime"])
    dataset = Dataset.construct(frame.assign(weight=1.0, datetime=pd.to_datetime(frame["datetime"], unit="D")))

    def trainer(**_):
        return Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)

    model = SASRecModel(n_factors=64, session_max_len=20, loss="softmax", epochs=1, get_trainer_func=trainer)
    start, cpu = time.perf_counter(), time.process_time()
    model.fit(dataset)
    print(f"{time.process_time() - cpu:.1f} s of CPU", file=sys.stderr)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1])
