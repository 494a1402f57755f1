"""CorGCN (Bei et al., 2025): a view of the features and of the graph for each label, beside a plain GCN."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Stack
from graphprobe.models.neural.layers import Dense, GraphConvolution, Kit
from graphprobe.models.neural.sparse import Matrix
from graphprobe.tasks import LabelTask

_VIEW_WIDTH = 16
_SIDE_SHARE = 1 / 3  # each of the two side losses is scaled to this share of the main one
_SEARCHED = 1024  # a node's nearest are sought in a random block of about this many nodes
_STEPS_BETWEEN_SEARCHES = 25
_MOST_VIEWS = 64
_MOST_NODE_VIEWS = 2**21  # past either limit, labels share views


class CorGcn(Stack):
    nearest: Tensor  # nodes x views x the neighbours that each adds

    def __init__(self, kit: Kit, inputs: int, task: LabelTask, edges: Edges) -> None:
        super().__init__(kit, inputs, GraphConvolution)
        machine, nodes, labels = kit.machine, edges.targets, len(task.classes)
        self.views = min(labels, _MOST_VIEWS, max(2, _MOST_NODE_VIEWS // nodes))
        self.label_embeddings = kit.weights(kit.width, labels)
        self.sharing = kit.weights(labels, self.views) if self.views < labels else None
        self.narrow, self.convolve = kit.weights(kit.width, _VIEW_WIDTH), Dense(kit, _VIEW_WIDTH, _VIEW_WIDTH)
        self.query, self.pool = (kit.weights(kit.width, _VIEW_WIDTH) for _ in range(2))
        self.decode, self.decoded = Dense(kit, kit.width, kit.width), Dense(kit, kit.width, labels)
        self.outputs = kit.width + _VIEW_WIDTH

        self._edges, self._steps = edges, 0
        self._train = Matrix.summing(machine, task.train[:, None], nodes)
        self._labels = machine.tensor(task.train_matrix)
        self._targets = self._labels / self._labels.sum(dim=1, keepdim=True).clamp(min=1)
        self._rarity = self._labels.sum(dim=0).clamp(min=1).rsqrt()
        # A view's graph is the plain one with more neighbours, so the two parts weigh as their sizes.
        added = kit.architecture.nearest
        self._added_share = machine.tensor(added / (edges.degrees + 1 + added))[:, None, None]
        themselves = machine.tensor(np.arange(nodes), np.int32)[:, None, None]
        self.register_buffer("nearest", themselves.repeat(1, self.views, added))
        self._links: Matrix | None = None
        self.register_load_state_dict_post_hook(lambda encoder, _: setattr(encoder, "_links", None))

    def forward(self, batch: Batch) -> Tensor:
        return self._from_embedding(self.embed(batch.features), batch)

    def training_loss(self, batch: Batch, head: Dense, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
        """One side loss is contrastive: among all the labels, a node's own should be the closest.

        The other asks a decoder to name a node's labels, both from its embedding and from the mean of theirs.
        """
        if self._steps % _STEPS_BETWEEN_SEARCHES == _STEPS_BETWEEN_SEARCHES // 2:
            self._search(batch)
        self._steps += 1
        rows = self.embed(batch.features)
        taught, labels = self._train @ rows, normalize(self.label_embeddings, dim=0)
        contrastive = cross_entropy(taught @ labels, self._targets)
        decoding = self.focal_loss(taught) + self.focal_loss(self._targets @ labels.T)
        main = loss_of(head(self._from_embedding(rows, batch)))
        return main + sum(
            side * (_SIDE_SHARE * main / side.clamp(min=1e-6)).detach() for side in (contrastive, decoding)
        )

    def focal_loss(self, rows: Tensor) -> Tensor:
        """Of the decoder, on a row for each training node. Rare labels weigh most, and easy ones hardly at all."""
        logits = self.decoded(self.activate(self.decode(rows)))
        losses = binary_cross_entropy_with_logits(logits, self._labels, reduction="none")
        return (torch.expm1(-losses).square() * losses).mean(dim=0) @ self._rarity

    def _prototypes(self) -> Tensor:
        return normalize(self.label_embeddings if self.sharing is None else self.label_embeddings @ self.sharing, dim=0)

    def _views(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each node's embedding times its likeness to each label, and those views smoothed over the plain graph."""
        views = _likeness(normalize(rows, eps=1e-6) @ self._prototypes())[:, :, None] * (rows @ self.narrow)[:, None]
        return views, (self._edges.smoother @ views.flatten(1)).view_as(views)

    @torch.no_grad()
    def _search(self, batch: Batch) -> None:
        smoothed = normalize(self._views(self.eval().embed(batch.features))[1], dim=2)
        self.train()
        order = self.kit.machine.tensor(self.kit.random.permutation(len(smoothed)), np.int64)
        for block in order.tensor_split(-(-len(order) // _SEARCHED)):
            self.kit.machine.check_stopped()
            count = min(self.nearest.shape[2], len(block) - 1)
            for view, vectors in enumerate(smoothed[block].unbind(1)):
                places = (vectors @ vectors.T).fill_diagonal_(-2).topk(count, sorted=False).indices
                self.nearest[block, view, :count] = block[places].int()
        self._links = None

    def _from_embedding(self, rows: Tensor, batch: Batch) -> Tensor:
        count = self.nearest.shape[2]
        if self._links is None:
            chosen = self.nearest.cpu().numpy() * self.views + np.arange(self.views)[:, None]
            self._links = Matrix.summing(self.kit.machine, chosen.reshape(-1, count), len(rows) * self.views)
        views, smoothed = self._views(rows)
        added = (self._links @ views.flatten(0, 1)).view_as(views) / count
        wanted = batch.pick @ torch.lerp(smoothed, added, self._added_share).flatten(1)
        views = self.convolve(wanted.view(-1, _VIEW_WIDTH)).relu_().view(-1, self.views, _VIEW_WIDTH)
        prototypes = self._prototypes().T
        # Each label attends over a node's views, and the labels that the node resembles weigh most in the result.
        attention = (views @ (prototypes @ self.query).T).softmax(dim=1)
        cosines = (normalize(views, dim=2, eps=1e-6) * normalize(prototypes @ self.pool)).sum(dim=2)
        shares = normalize(_likeness(cosines), p=1)
        mixed = ((attention * shares[:, None]).sum(dim=2, keepdim=True) * views).sum(dim=1)
        return torch.cat([self.after_embedding(rows, batch), mixed], dim=1)


def _likeness(cosines: Tensor) -> Tensor:
    return (cosines + 1) / 2
