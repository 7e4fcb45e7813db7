"""Map a saved model over a chunked array, on a Dask cluster.

    pip install "dask[array,distributed]"

Compiled functions and loaded models pickle, so they go to the workers as they are. The workers
need minijit and nothing else: neither PyTorch nor the model's file.
"""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import minijit
from minijit import Tensor, torch

rng = np.random.default_rng(0)
HIDDEN, OUTPUT = rng.standard_normal((16, 32), np.float32), rng.standard_normal((32, 3), np.float32)


@minijit.script
def classify(rows: Tensor) -> Tensor:
    return torch.softmax(torch.relu(rows @ HIDDEN) @ OUTPUT * 0.1, -1)


def main():
    # This stands for a model that you have: any archive that `torch.jit.save` wrote will do.
    with tempfile.TemporaryDirectory() as folder:
        classify.save(Path(folder, "model.pt"))
        model = minijit.load(Path(folder, "model.pt"))

    rows = da.random.default_rng(0).random((40_000, 16), np.float32, chunks=(5_000, 16))
    scores = rows.map_blocks(model, chunks=(5_000, 3), meta=np.empty((0, 3), np.float32))

    # For many machines, give Client the address of your scheduler instead.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        rows_here, scores_here = da.compute(rows, scores)

    np.testing.assert_allclose(scores_here, model(rows_here), atol=1e-5)
    print(f"Scored {len(scores_here):,} rows in {scores.npartitions} chunks on 2 workers.")
    print("Rows in each class:", np.bincount(scores_here.argmax(1)))


if __name__ == "__main__":
    main()
