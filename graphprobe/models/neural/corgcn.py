"""CorGCN (Bei et al., 2025): a view of the features and of the graph for each label, beside a plain GCN."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Stack
from graphprobe.models.neural.layers import Dense, GraphConvolution, Kit
from graphprobe.models.neural.sparse import Matrix
from graphprobe.tasks import LabelTask

NEAREST = 5
_VIEW_WIDTH = 16
_TEMPERATURE = 0.2
_SEARCHED = 1024  # a node's nearest are sought in a random block of about this many nodes
_STEPS_BETWEEN_SEARCHES = 25
_MOST_VIEWS = 64
_MOST_NODE_VIEWS = 2**21  # past either limit, labels share views


class CorGcn(Stack):
    nearest: Tensor  # nodes x views x NEAREST

    def __init__(self, kit: Kit, inputs: int, task: LabelTask, edges: Edges) -> None:
        super().__init__(kit, inputs, GraphConvolution)
        machine, nodes, labels = kit.machine, edges.targets, len(task.classes)
        self.views = min(labels, _MOST_VIEWS, max(2, _MOST_NODE_VIEWS // nodes))
        self.label_embeddings = kit.weights(kit.width, labels)
        self.sharing = kit.weights(labels, self.views) if self.views < labels else None
        self.narrow, self.convolve = kit.weights(kit.width, _VIEW_WIDTH), Dense(kit, _VIEW_WIDTH, _VIEW_WIDTH)
        self.query, self.pool = (kit.weights(kit.width, _VIEW_WIDTH) for _ in range(2))
        self.outputs = kit.width + _VIEW_WIDTH

        self._edges, self._steps = edges, 0
        self._train = Matrix.summing(machine, task.train[:, None], nodes)
        self._targets = machine.tensor(task.train_matrix / np.maximum(task.train_matrix.sum(1, keepdims=True), 1))
        # A view's graph is the plain one with NEAREST more neighbours, so the two parts weigh as their sizes.
        self._added_share = machine.tensor(NEAREST / (edges.degrees + 1 + NEAREST))[:, None, None]
        self.register_buffer(
            "nearest", machine.tensor(np.arange(nodes), np.int32)[:, None, None].repeat(1, self.views, NEAREST)
        )
        self._links: Matrix | None = None
        self.register_load_state_dict_post_hook(lambda encoder, _: setattr(encoder, "_links", None))

    def forward(self, batch: Batch) -> Tensor:
        return self._from_embedding(self.embed(batch.features), batch)

    def with_penalty(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The penalty is contrastive: among all the labels, a node's own should be the closest."""
        if self._steps % _STEPS_BETWEEN_SEARCHES == _STEPS_BETWEEN_SEARCHES // 2:
            self._search(batch)
        self._steps += 1
        rows = self.embed(batch.features)
        penalty = nn.functional.cross_entropy(self.likeness(self._train @ rows) / _TEMPERATURE, self._targets)
        return self._from_embedding(rows, batch), penalty

    def likeness(self, rows: Tensor) -> Tensor:
        """The cosine of each node with each label."""
        return normalize(rows, eps=1e-6) @ normalize(self.label_embeddings, dim=0)

    def _prototypes(self) -> Tensor:
        return normalize(self.label_embeddings if self.sharing is None else self.label_embeddings @ self.sharing, dim=0)

    def _views(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each node's embedding times its likeness to each label, and those views smoothed over the plain graph."""
        views = (normalize(rows, eps=1e-6) @ self._prototypes())[:, :, None] * (rows @ self.narrow)[:, None]
        return views, (self._edges.smoother @ views.flatten(1)).view_as(views)

    @torch.no_grad()
    def _search(self, batch: Batch) -> None:
        smoothed = normalize(self._views(self.first(batch.features).relu_())[1], dim=2)
        order = self.kit.machine.tensor(self.kit.random.permutation(len(smoothed)), np.int64)
        for block in order.tensor_split(-(-len(order) // _SEARCHED)):
            self.kit.machine.check_stopped()
            count = min(NEAREST, len(block) - 1)
            for view, vectors in enumerate(smoothed[block].unbind(1)):
                places = (vectors @ vectors.T).fill_diagonal_(-2).topk(count, sorted=False).indices
                self.nearest[block, view, :count] = block[places].int()
        self._links = None

    def _from_embedding(self, rows: Tensor, batch: Batch) -> Tensor:
        if self._links is None:
            chosen = self.nearest.cpu().numpy() * self.views + np.arange(self.views)[:, None]
            self._links = Matrix.summing(self.kit.machine, chosen.reshape(-1, NEAREST), len(rows) * self.views)
        views, smoothed = self._views(rows)
        added = (self._links @ views.flatten(0, 1)).view_as(views) / NEAREST
        wanted = batch.pick @ torch.lerp(smoothed, added, self._added_share).flatten(1)
        views = self.convolve(wanted.view(-1, _VIEW_WIDTH)).relu_().view(-1, self.views, _VIEW_WIDTH)
        prototypes = self._prototypes().T
        # Each label attends over a node's views, and the labels that the node resembles weigh most in the result.
        attention = (views @ (prototypes @ self.query).T).softmax(dim=1)
        shares = (views * (prototypes @ self.pool)).sum(dim=2).softmax(dim=1)
        mixed = ((attention * shares[:, None]).sum(dim=2, keepdim=True) * views).sum(dim=1)
        return torch.cat([self.after_embedding(rows, batch), mixed], dim=1)
