"""LightFM on one split. It needs numpy 1, so another environment's Python runs this file on a folder of matrices."""

import sys
import time
from pathlib import Path

import numpy as np
from lightfm import LightFM
from scipy import sparse

folder, epochs, threads = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
events, features = (sparse.csr_matrix(sparse.load_npz(folder / f"{name}.npz")) for name in ("events", "features"))
trained = events.shape[1]
with_ids = sparse.hstack([features, sparse.eye(features.shape[0], trained)], format="csr", dtype=np.float32)
for name, matrix in (("without", features), ("with", with_ids)):
    start = time.perf_counter()
    model = LightFM(no_components=64, loss="warp", random_state=0)
    model.fit(events, item_features=matrix[:trained], epochs=epochs, num_threads=threads)
    biases, items = model.get_item_representations(matrix)
    seconds = time.perf_counter() - start
    np.savez(folder / f"{name}-ids.npz", users=model.user_embeddings, items=items, biases=biases, seconds=seconds)
