"""The Dask back end.

Tall arrays are cut into parts, and each worker owns a run of them. A sparse matrix is cut into tiles, each kept with
the part that it multiplies. So a part stays where it is, and only partial products cross the network.
"""

import operator
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import Client, Future, KilledWorker

from graphprobe.compute import tiles
from graphprobe.compute.backend import (
    Backend,
    LocalBackend,
    Matrix,
    Rows,
    Sparse,
    T,
    balanced_ranges,
    block_ranges,
    common_length,
)
from graphprobe.compute.threads import BLOCK_ROWS, Threads
from graphprobe.data import Adjacency
from graphprobe.errors import InputError, option

_PARTS_PER_WORKER = 5
_CONNECT_SECONDS = 4
_SECONDS_WITHOUT_WORKERS = 60


@contextmanager
def open_cluster(scheduler: Any, host: Threads) -> Iterator["Cluster"]:
    """Connect to an address, or borrow the caller's client."""
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(client, Client):
                client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`.") from error
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.") from error
        stack.enter_context(warnings.catch_warnings())
        # Data goes inside tasks on purpose: scattered data cannot be recomputed when its worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield Cluster(client, host)
        except KilledWorker as error:
            way_out = f"Add more, or give them more memory. For a score, a lower {option('dim')} helps too."
            raise InputError(f"Workers keep dying, most likely for lack of memory. {way_out}") from error


class Cluster(Backend):
    def __init__(self, client: Client, host: Threads) -> None:
        self._client, self._host = client, host
        self._workers = dict(sorted(client.scheduler_info(n_workers=-1)["workers"].items()))

    @property
    def local(self) -> LocalBackend:
        return self._host

    def free_memory(self) -> int:
        return sum(worker["memory_limit"] or 2**50 for worker in self._workers.values())

    def _spans(self, length: int) -> list[tiles.Span]:
        blocks = -(-length // (BLOCK_ROWS * _PARTS_PER_WORKER * len(self._workers)))
        return block_ranges(length, BLOCK_ROWS * max(blocks, 1))

    def _owners(self, parts: int) -> list[str]:
        addresses = list(self._workers)
        return [addresses[part * len(addresses) // parts] for part in range(parts)]

    def _submit(self, owner: str | None, function: Callable[..., Any], *arguments: Any) -> Future:
        place = {} if owner is None else {"workers": [owner], "allow_other_workers": True}
        return self._client.submit(function, *arguments, key=f"{function.__name__}-{uuid4().hex}", **place)

    def _share(self, value: Any) -> Future:
        return self._submit(None, tiles.keep, tiles.by_reference(value))

    def _wait(self, futures: Sequence[Future]) -> None:
        """Poll, since the traceback of a timed-out `distributed.wait` keeps spent arrays alive on the workers."""
        last_seen = time.monotonic()
        while not all(future.done() for future in futures):
            time.sleep(0.002)
            if (unchecked := time.monotonic() - last_seen) > 5:
                if self._client.nthreads():
                    last_seen = time.monotonic()
                elif unchecked > _SECONDS_WITHOUT_WORKERS:
                    raise InputError("Every Dask worker has gone. Start workers, and run again.")
        for future in futures:
            if future.status == "error":
                future.result()

    def _gather(self, futures: list[Future]) -> list[Any]:
        self._wait(futures)
        return self._client.gather(futures)

    def scan(self, adjacency: Adjacency, function: Callable[..., T], *arguments: Any) -> list[T]:
        spans = balanced_ranges(adjacency.indptr, self._host.scan_size(adjacency))
        shared = [self._share(value) for value in arguments]
        edges = self._share(adjacency)
        return self._gather([self._submit(None, tiles.scan, function, edges, span, *shared) for span in spans])

    def rows(self, array: np.ndarray) -> Rows:
        spans, source = self._spans(len(array)), tiles.by_reference(array)
        parts = [
            self._submit(owner, tiles.keep, array[span[0] : span[1]])
            if source is array
            else self._submit(owner, tiles.slice_rows, source, span)
            for owner, span in zip(self._owners(len(spans)), spans, strict=True)
        ]
        return Rows(parts, array.shape)

    def collect(self, rows: Rows) -> np.ndarray:
        return np.concatenate(self._gather(rows.data))

    def take(self, rows: Rows, chosen: np.ndarray) -> Rows:
        spans = self._spans(rows.shape[0])
        places = [np.flatnonzero((chosen >= start) & (chosen < stop)) for start, stop in spans]
        asked = zip(self._owners(len(spans)), rows.data, places, spans, strict=True)
        futures = [self._submit(owner, operator.getitem, part, chosen[at] - span[0]) for owner, part, at, span in asked]
        pieces = self._gather(futures)
        out = np.empty((len(chosen), *rows.shape[1:]), pieces[0].dtype)
        for at, piece in zip(places, pieces, strict=True):
            out[at] = piece
        return Rows(out, out.shape)

    def _over_parts(self, operation: str, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Future]:
        cut = [isinstance(argument, Rows) for argument in arguments]
        futures = []
        for part, owner in enumerate(self._owners(len(self._spans(common_length(arguments))))):
            given = [argument.data[part] if isinstance(argument, Rows) else argument for argument in arguments]
            futures.append(self._submit(owner, tiles.over_blocks, operation, function, cut, *given))
        return futures

    def map(self, function: Callable[..., Any], *arguments: Any, reuse: bool = False) -> Rows:
        parts = self._over_parts("map", function, arguments)
        (shape,) = self._gather([self._submit(self._owners(1)[0], np.shape, parts[0])])
        return Rows(parts, (common_length(arguments), *shape[1:]))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> np.ndarray:
        first, *others = self._gather(self._over_parts("sum", function, arguments))
        return sum(others, first.copy())

    def _tiled(self, shape: tuple[int, int], function: Callable[..., Any], *arguments: Any) -> Matrix:
        """Make each strip of rows on one worker, and send its tiles to the owners of their columns."""
        spans, columns = self._spans(shape[0]), self._spans(shape[1])
        addresses, owners = list(self._workers), self._owners(len(columns))
        grid: list[list[Future]] = []
        for number, span in enumerate(spans):
            maker = addresses[number % len(addresses)]
            strip = self._submit(maker, function, *arguments, span, columns)
            cut = [self._submit(maker, operator.getitem, strip, column) for column in range(len(columns))]
            grid.append([self._submit(owner, tiles.keep, tile) for owner, tile in zip(owners, cut, strict=True)])
            if len(grid) >= len(addresses):
                self._wait(grid[-len(addresses)])
        return Matrix(grid, shape)

    def matrix(self, sparse: Sparse) -> Matrix:
        return self._tiled(sparse.shape, tiles.matrix_tiles, self._share(sparse))

    def walk_counts(self, adjacency: Adjacency, walks: int, steps: int, seed: int) -> Matrix:
        edges = self._share(adjacency)
        return self._tiled((adjacency.num_nodes, adjacency.num_nodes), tiles.walk_tiles, edges, (walks, steps, seed))

    def transpose(self, matrix: Matrix) -> Matrix:
        grid, owners = [], self._owners(len(matrix.data))
        for holder, column in zip(self._owners(len(matrix.data[0])), zip(*matrix.data, strict=True), strict=True):
            flipped = [self._submit(holder, tiles.transposed, tile) for tile in column]
            grid.append([self._submit(owner, tiles.keep, tile) for owner, tile in zip(owners, flipped, strict=True)])
        return Matrix(grid, matrix.shape[::-1])

    def product(self, matrix: Matrix, rows: Rows) -> Rows:
        spans, holders = self._spans(matrix.shape[0]), self._owners(len(rows.data))
        shares = [(holder, list(run)) for holder, run in groupby(range(len(holders)), key=holders.__getitem__)]
        owners, parts = self._owners(len(spans)), dict[int, Future]()
        # Owners take turns, with one part each in flight: more, and partial products would pile up.
        for number in sorted(range(len(spans)), key=lambda number: number - owners.index(owners[number])):
            self._wait([part for done, part in parts.items() if owners[done] == owners[number]])
            strip, (start, stop) = matrix.data[number], spans[number]
            partials = [
                self._submit(holder, tiles.partial_product, [strip[j] for j in run], [rows.data[j] for j in run])
                for holder, run in shares
            ]
            parts[number] = self._submit(owners[number], tiles.add_partials, stop - start, partials)
            del partials
        self._wait(list(parts.values()))
        return Rows([parts[number] for number in range(len(spans))], (matrix.shape[0], rows.shape[1]))
