"""Score a graph on Dask workers, from a store that they can all read. Needs the extra [cluster]."""

import tempfile
from pathlib import Path

from dask.distributed import Client, LocalCluster

import graphprobe as gp

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        store = gp.convert(gp.generate("class-diag", features=32), output=Path(folder, "store"))
        print(gp.score(store, dim=32, scheduler=client))
