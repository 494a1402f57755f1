"""Encoders: from features and edges to a vector per node."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.compute.backend import balanced_ranges
from graphprobe.data.adjacency import MAX_NODES
from graphprobe.models.neural.batches import Batch, Feeder
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.layers import Dense, GraphAttention, GraphConvolution, Kit, SageConvolution, leading
from graphprobe.models.neural.sparse import Matrix

CONVOLUTIONS = {"mlp": None, "gcn": GraphConvolution, "sage": SageConvolution, "gat": GraphAttention}
PLAIN_ENCODERS = (*CONVOLUTIONS, "h2gcn")  # they know nothing of the target or of single nodes

_ENTRIES_AT_ONCE = 2**19
_QUIET_START = 0.2  # so that a residual network starts from a node's own features, and adds neighbours if they help


class Encoder(nn.Module):
    """`embed`, then `depth` layers over the edges, then `finish`. Only the layers mix nodes."""

    depth = 0

    def __init__(self, kit: Kit, inputs: int) -> None:
        super().__init__()
        self.kit, self.outputs, self.first = kit, kit.width, Dense(kit, inputs, kit.width)

    def embed(self, features: Tensor | Matrix) -> Tensor:
        if self.training and self.kit.architecture.drops_features:
            if isinstance(features, Matrix):
                features = Matrix(features.pattern, features.values * self.kit.mask(features.values))
            else:
                features = features * self.kit.mask(features)
        return self.activate(self.first(features))

    def layer(self, number: int, rows: Tensor, edges: Edges) -> Tensor:
        raise NotImplementedError

    def finish(self, rows: Tensor) -> Tensor:
        return rows

    def forward(self, batch: Batch) -> Tensor:
        return self.after_embedding(self.embed(batch.features), batch)

    def after_embedding(self, rows: Tensor, batch: Batch) -> Tensor:
        for number, edges in enumerate(batch.layers):
            rows = self.layer(number, rows, edges)
        return self.finish(batch.pick @ rows)

    def with_penalty(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """A training step's vectors, and what the encoder itself adds to the loss."""
        return self(batch), 0.0

    def activate(self, rows: Tensor) -> Tensor:
        """Dropout and ReLU, in place."""
        return (rows.mul_(self.kit.mask(rows)) if self.training else rows).relu_()

    def encode_all(self, feeder: Feeder) -> Iterator[Tensor]:
        """Every node's vector, in pieces. Nothing is sampled: a large graph goes through one layer at a time."""
        nodes, machine = np.arange(feeder.adjacency.num_nodes), feeder.machine
        if feeder.batch_size is None:
            yield self(feeder.batch(nodes, self.depth, self.kit.random))
            return
        pieces = [slice(*span) for span in balanced_ranges(feeder.adjacency.indptr, _ENTRIES_AT_ONCE)]
        rows = torch.cat([self.embed(feeder.features_of(piece)).cpu() for piece in pieces])
        for number in range(self.depth):
            done = []
            for piece in pieces:
                machine.check_stopped()
                edges, sources = feeder.around(nodes[piece], MAX_NODES, 0.0)
                sources = rows.index_select(0, torch.from_numpy(sources)).to(machine.device)
                done.append(self.layer(number, sources, edges).cpu())
            rows = torch.cat(done)
        yield from (self.finish(rows[piece].to(machine.device)) for piece in pieces)


class Stack(Encoder):
    """Blocks around one kind of convolution. Without one, it is an MLP."""

    def __init__(self, kit: Kit, inputs: int, convolution: Callable[[Kit], nn.Module] | None = None) -> None:
        super().__init__(kit, inputs)
        self.depth = kit.architecture.blocks if convolution else 0
        self.blocks = nn.ModuleList(
            convolution(kit) if convolution else Dense(kit, kit.width, kit.width)
            for _ in range(kit.architecture.blocks)
        )
        if kit.architecture.residual:
            for weight in self.blocks.parameters():
                weight.data *= _QUIET_START

    def layer(self, number: int, rows: Tensor, edges: Edges | None) -> Tensor:
        over = () if edges is None else (edges,)
        change = self.activate(self.blocks[number](self._normalised(rows), *over))
        return leading(rows, len(change)) + change if self.kit.architecture.residual else change

    def finish(self, rows: Tensor) -> Tensor:
        for number in range(self.depth, len(self.blocks)):
            rows = self.layer(number, rows, None)
        return self._normalised(rows)

    def _normalised(self, rows: Tensor) -> Tensor:
        return torch.layer_norm(rows, rows.shape[1:]) if self.kit.architecture.residual else rows


class H2GCN(Encoder):
    """Two rounds of means over 1-hop and strictly 2-hop neighbours, kept apart (Zhu et al., 2020)."""

    depth = 2

    def __init__(self, kit: Kit, inputs: int) -> None:
        super().__init__(kit, inputs)
        self.outputs = kit.width * (2 ** (self.depth + 1) - 1)

    def layer(self, number: int, rows: Tensor, edges: Edges) -> Tensor:
        assert edges.second is not None
        latest = rows[:, -self.kit.width * 2**number :].contiguous() if number else rows
        return torch.cat([leading(rows, edges.targets), edges.mean @ latest, edges.second.mean @ latest], dim=1)

    def finish(self, rows: Tensor) -> Tensor:
        return rows * self.kit.mask(rows) if self.training else rows


def plain_encoder(name: str, kit: Kit, inputs: int, views: int) -> Encoder:
    if name == "h2gcn":
        return H2GCN(kit, inputs)
    return Stack(kit, inputs, partial(SageConvolution, views=views) if name == "sage" else CONVOLUTIONS[name])
