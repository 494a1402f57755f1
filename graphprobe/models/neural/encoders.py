"""Encoders: from features and edges to a vector per node."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.compute.backend import balanced_ranges
from graphprobe.data.adjacency import MAX_NODES
from graphprobe.models.neural.batches import Batch, Feeder
from graphprobe.models.neural.blocks import by_rows
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.layers import (
    BatchNorm,
    Dense,
    GraphAttention,
    GraphConvolution,
    Kit,
    Layer,
    Perceptron,
    SageConvolution,
    leading,
)
from graphprobe.models.neural.sparse import Matrix

CONVOLUTIONS = {"mlp": Perceptron, "gcn": GraphConvolution, "sage": SageConvolution, "gat": GraphAttention}
PLAIN_ENCODERS = (*CONVOLUTIONS, "h2gcn")  # they know nothing of the target or of single nodes

_ENTRIES_AT_ONCE = 2**19
_QUIET_START = 0.2  # so that a residual network starts from a node's own features, and adds neighbours if they help
_NORMALISED_START = 0.4  # under batch norm only the weights' direction counts, and small ones turn faster


class Encoder(nn.Module):
    """`embed`, then `depth` layers over the edges, then `finish`. Only the layers mix nodes."""

    depth = 0

    def __init__(self, kit: Kit, inputs: int) -> None:
        super().__init__()
        self.kit, self.outputs, self.first = kit, kit.width, Dense(kit, inputs, kit.width)

    def embed(self, features: Tensor | Matrix) -> Tensor:
        if self.training and self.kit.architecture.drops_features:
            if isinstance(features, Matrix):
                features = Matrix(features.pattern, features.values * self.kit.mask(len(features.values)))
            else:
                features = features * self.kit.mask(*features.shape)
        if isinstance(features, Matrix):
            features, first = features @ self.first.weight, self.first.bias.add
        else:
            first = self.first
        if self.kit.architecture.batch_norm:
            return by_rows(first, [features], self.first.parameters())
        return self.activated(first, [features], self.first)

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

    def training_loss(self, batch: Batch, head: Dense, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
        """`loss_of` the logits, with whatever the encoder itself adds."""
        return loss_of(by_rows(head, [self(batch)], head.parameters()))

    def activate(self, rows: Tensor) -> Tensor:
        """Dropout and ReLU, in place."""
        return (rows.mul_(self.kit.mask(*rows.shape)) if self.training else rows).relu_()

    def activated(
        self, function: Callable[..., Tensor], rows: list[Tensor], owner: nn.Module, skip: Tensor | None = None
    ) -> Tensor:
        """`skip + activate(function(*rows))` in blocks, for a function of `owner`'s weights that keeps the width."""
        count, masks = len(rows), [self.kit.mask(len(rows[0]), self.kit.width)] if self.training else []

        def block(*parts: Tensor) -> Tensor:
            result = function(*parts[:count])
            result = (result.mul_(parts[count]) if masks else result).relu_()
            return result if skip is None else parts[-1] + result

        return by_rows(block, [*rows, *masks, *([] if skip is None else [skip])], owner.parameters())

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
    """Blocks around one kind of layer."""

    def __init__(self, kit: Kit, inputs: int, layer: Callable[[Kit], Layer]) -> None:
        super().__init__(kit, inputs)
        architecture, count = kit.architecture, kit.architecture.blocks
        self.depth = 0 if layer is Perceptron else count
        self.blocks: Any = nn.ModuleList(layer(kit) for _ in range(count))
        if architecture.batch_norm:
            self.norms = nn.ModuleList(BatchNorm(kit.width, device=kit.machine.device) for _ in range(count))
            keeps_own = not self.depth or isinstance(self.blocks[0], SageConvolution)
            self.skips = nn.ParameterList(kit.weights(kit.width, kit.width) for _ in range(0 if keeps_own else count))
            for weight in (*self.blocks.parameters(), *self.skips):
                weight.data *= _NORMALISED_START
        elif architecture.residual:
            for weight in self.blocks.parameters():
                weight.data *= _QUIET_START

    def layer(self, number: int, rows: Tensor, edges: Edges | None) -> Tensor:
        block, architecture = self.blocks[number], self.kit.architecture
        gathered = block.gather(self._normalised(rows), edges)
        own = leading(rows, len(gathered[0]))
        if not architecture.batch_norm:
            return self.activated(block.combine, gathered, block, own if architecture.residual else None)
        total = by_rows(block.combine, gathered, block.parameters())
        return self.activate(self.norms[number](total.addmm(own, self.skips[number]) if self.skips else total))

    def finish(self, rows: Tensor) -> Tensor:
        for number in range(self.depth, len(self.blocks)):
            rows = self.layer(number, rows, None)
        return self._normalised(rows)

    def _normalised(self, rows: Tensor) -> Tensor:
        if not self.kit.architecture.residual:
            return rows
        return by_rows(partial(torch.layer_norm, normalized_shape=rows.shape[1:]), [rows])


class H2GCN(Encoder):
    """Rounds of normalised sums over 1-hop and strictly 2-hop neighbours, kept apart (Zhu et al., 2020)."""

    def __init__(self, kit: Kit, inputs: int) -> None:
        super().__init__(kit, inputs)
        self.depth = kit.architecture.blocks
        self.outputs = kit.width * (2 ** (self.depth + 1) - 1)

    def layer(self, number: int, rows: Tensor, edges: Edges) -> Tensor:
        assert edges.second is not None
        latest = rows[:, -self.kit.width * 2**number :].contiguous() if number else rows
        rings = edges.normalised @ latest, edges.second.normalised @ latest
        return torch.cat([leading(rows, edges.targets), *rings], dim=1)

    def finish(self, rows: Tensor) -> Tensor:
        return rows * self.kit.mask(*rows.shape) if self.training else rows


def plain_encoder(name: str, kit: Kit, inputs: int, views: int) -> Encoder:
    if name == "h2gcn":
        return H2GCN(kit, inputs)
    return Stack(kit, inputs, partial(SageConvolution, views=views) if name == "sage" else CONVOLUTIONS[name])
