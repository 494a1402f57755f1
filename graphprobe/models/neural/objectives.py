"""What a network is trained for: the classes, labels or numbers of nodes, or links."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle, repeat

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.data import Adjacency
from graphprobe.models.neural.batches import Batch, Feeder
from graphprobe.models.neural.edges import second_neighbours
from graphprobe.models.neural.encoders import Encoder
from graphprobe.models.neural.layers import Dense
from graphprobe.models.neural.sparse import Matrix
from graphprobe.tasks import LabelTask, LinkTask, NodeTask
from graphprobe.tasks.edge_splits import without

_QUIET_START = 0.1  # a head that starts loud first teaches the encoder to fall silent
_FOLDS = 4
_EDGES_PER_STEP = 4096
_PAIRS_AT_ONCE = 2**16
_SAMPLED_VALIDATION = 4096  # nodes or pairs that a check reads when neighbourhoods are sampled
_LEAST_SAMPLED_K = 20


class Network(nn.Module):
    """An encoder, a head, and the data that they learn from."""

    def __init__(self, encoder: Encoder, feeder: Feeder, examples: int) -> None:
        super().__init__()
        self.encoder, self.feeder, self.kit = encoder, feeder, encoder.kit
        self.steps_per_epoch = -(-examples // (feeder.batch_size or examples))

    @abstractmethod
    def loss(self) -> Tensor:
        """Of the next batch."""

    @abstractmethod
    def validate(self) -> tuple[float, float]:
        """The headline metric, and an error that moves more smoothly."""

    @abstractmethod
    def predict(self) -> np.ndarray: ...

    def _fixed_batches(self, nodes: np.ndarray) -> Iterator[Batch]:
        """The same at every call, so that checks differ by the weights alone."""
        size, random = self.feeder.batch_size or len(nodes), np.random.default_rng(0)
        for start in range(0, len(nodes), size):
            yield self.feeder.batch(nodes[start : start + size], self.encoder.depth, random)

    def _encoded_validation(self) -> Tensor:
        batches = self._whole_validation if self.feeder.batch_size is None else self._fixed_batches(self._checked_nodes)
        return torch.cat([self.encoder(batch) for batch in batches])

    @cached_property
    def _whole_validation(self) -> list[Batch]:
        return list(self._fixed_batches(self._checked_nodes))


def _thinned(count: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _shuffled_batches(count: int, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(random.permutation(count), -(-count // size))


def _node_examples(encoder: Encoder, feeder: Feeder, task: NodeTask) -> Iterator[tuple[Batch, Tensor]]:
    targets = task.train_labels if isinstance(task, LabelTask) else task.train_matrix

    def example(chosen: np.ndarray) -> tuple[Batch, Tensor]:
        labels = feeder.machine.tensor(targets[chosen], targets.dtype)
        return feeder.batch(task.train[chosen], encoder.depth, encoder.kit.random), labels

    if feeder.batch_size is None:
        return repeat(example(np.arange(len(task.train))))
    return map(example, _shuffled_batches(len(task.train), feeder.batch_size, encoder.kit.random))


def node_outputs(logits: Tensor, outputs: str) -> np.ndarray:
    """Estimates of a task's matrix."""
    if outputs != "number":
        logits = logits.sigmoid() if outputs == "labels" else logits.softmax(dim=1)
    return logits.cpu().numpy()


class NodeNetwork(Network):
    """Softmax over classes, or least squares for a number. With label sets, each is a logistic regression."""

    def __init__(self, encoder: Encoder, feeder: Feeder, task: NodeTask) -> None:
        super().__init__(encoder, feeder, len(task.train))
        count, machine = task.matrix_of(task.train[:1]).shape[1], feeder.machine
        self.task, self.examples = task, _node_examples(encoder, feeder, task)
        self.head = Dense(self.kit, encoder.outputs, count)
        self.head.weight.data *= _QUIET_START
        self.label_weights, self.balanced = machine.tensor(np.ones(count)), False
        if task.outputs == "labels":  # starting at each label's odds spares learning that labels are rare
            self._shares = machine.tensor((task.train_matrix.sum(axis=0) + 0.5) / (len(task.train) + 1))
            self.head.bias = nn.Parameter(self._shares.logit())
        if feeder.batch_size is not None:
            self.task = task.part(slice(None), _thinned(len(task.val), _SAMPLED_VALIDATION))
        self._checked_nodes = self.task.val

    def loss(self) -> Tensor:
        batch, labels = next(self.examples)
        return self.encoder.training_loss(batch, self.head, lambda logits: self._loss_of(logits, labels))

    def _loss_of(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.task.outputs == "number":
            return nn.functional.mse_loss(logits, labels)
        if self.task.outputs == "classes":
            return nn.functional.cross_entropy(logits, labels)
        return self.label_losses(logits, labels) @ self.label_weights

    def label_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Where `balanced`, a label's nodes weigh as much as all the others.

        Such a loss is that of a world with even odds. Taking the true odds out first leaves them in the predictions.
        """
        weights = None
        if self.balanced:
            logits, weights = (
                logits - self._shares.logit(),
                torch.lerp(0.5 / (1 - self._shares), 0.5 / self._shares, labels),
            )
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="none").mean(dim=0)

    def validation_probabilities(self) -> np.ndarray:
        return self._probabilities(self._encoded_validation())

    def validate(self) -> tuple[float, float]:
        probabilities = self.validation_probabilities()
        error = float(np.mean((probabilities - self.task.val_matrix) ** 2))
        return self.task.score(self.task.from_matrix(probabilities)), error

    def predict(self) -> np.ndarray:
        pieces = [self._probabilities(rows) for rows in self.encoder.encode_all(self.feeder)]
        return self.task.from_matrix(np.concatenate(pieces))

    def _probabilities(self, rows: Tensor) -> np.ndarray:
        return node_outputs(self.head(rows), self.task.outputs)


def link_folds(task: LinkTask, feeder: Feeder, seed: int) -> list[tuple[Feeder, np.ndarray]]:
    """Parts of the training edges, each with the graph of the others.

    No edge passes messages while it is being predicted, as none will at test time. A sampled graph has edges enough
    in one part.
    """
    edges, folds = np.random.default_rng([seed, 8]).permutation(task.train_edges), []
    for fold in range(min(_FOLDS, len(edges)) if feeder.batch_size is None else 1):
        held = np.arange(len(edges)) % _FOLDS == fold
        rest = without(task.graph.edges(), edges[held])  # the other relations pass messages too
        others = Adjacency.from_ends(rest[:, 0], rest[:, 1], task.graph.num_nodes)
        second = None if feeder.second is None else second_neighbours(others, seed)
        folds.append((replace(feeder, adjacency=others, second=second), edges[held]))
    return folds


class LinkNetwork(Network):
    """A pair's score is a small MLP of z_i ⊙ z_j, which can learn that unlike nodes connect."""

    def __init__(
        self, encoder: Encoder, feeder: Feeder, task: LinkTask, folds: Sequence[tuple[Feeder, np.ndarray]]
    ) -> None:
        super().__init__(encoder, feeder, len(folds[0][1]))
        kit, self._pairs, self._folds = self.kit, task.pairs, cycle(folds)
        self.project = Dense(kit, encoder.outputs, kit.width)
        self.hidden, self.last = Dense(kit, kit.width, kit.width), Dense(kit, kit.width, 1)
        if feeder.batch_size is not None and len(task.val_pairs) > _SAMPLED_VALIDATION:
            parts = task.val_edges, task.val_negatives
            edges, negatives = (part[_thinned(len(part), _SAMPLED_VALIDATION // 2)] for part in parts)
            k = max(_LEAST_SAMPLED_K, task.val_k * len(negatives) // len(task.val_negatives))
            pairs = np.concatenate([edges, negatives])
            task = replace(task, val_edges=edges, val_negatives=negatives, pairs=pairs, val_k=k)
        self.task = task
        self._checked_nodes, places = np.unique(task.val_pairs, return_inverse=True)
        self._checked_pairs = places.reshape(-1, 2)

    def loss(self) -> Tensor:
        (feeder, edges), random = next(self._folds), self.kit.random
        edges = edges[random.choice(len(edges), min(len(edges), feeder.batch_size or _EDGES_PER_STEP), replace=False)]
        pairs = np.concatenate([edges, self.task.random_pairs(len(edges), random)])
        nodes, places = np.unique(pairs.T, return_inverse=True)
        vectors = self.project(self.encoder(feeder.batch(nodes, self.encoder.depth, random)))
        ends = (Matrix.summing(feeder.machine, end[:, None], len(nodes)) @ vectors for end in places.reshape(2, -1))
        linked = feeder.machine.tensor(np.arange(len(pairs)) < len(edges))
        return nn.functional.binary_cross_entropy_with_logits(self._logits(*ends), linked)

    def validate(self) -> tuple[float, float]:
        scores = self._scores(self.project(self._encoded_validation()), self._checked_pairs)
        edges, negatives = np.split(scores, [len(self.task.val_edges)])
        return self.task.score(scores), float(np.logaddexp(0, -edges).mean() + np.logaddexp(0, negatives).mean())

    def predict(self) -> np.ndarray:
        return self._scores(
            torch.cat([self.project(rows) for rows in self.encoder.encode_all(self.feeder)]), self._pairs
        )

    def _logits(self, sources: Tensor, targets: Tensor) -> Tensor:
        return self.last(self.hidden(sources * targets).relu_())[:, 0]

    def _scores(self, vectors: Tensor, pairs: np.ndarray) -> np.ndarray:
        pieces = self.feeder.machine.tensor(pairs.T, np.int64).split(_PAIRS_AT_ONCE, dim=1)
        scores = [self._logits(*(vectors.index_select(0, end) for end in piece)) for piece in pieces]
        return torch.cat(scores).cpu().numpy()
