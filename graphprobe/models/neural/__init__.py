"""The models that need torch, which is imported only when one of them is fitted."""

from graphprobe.errors import InputError, require_choice, require_extra
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import Fitted, LinkTask, NodeTask

NEURAL_MODELS = ("mlp", "gcn", "sage", "gat", "h2gcn", "gcn-lpa", "lanc", "corgcn")
NODE_ONLY = ("gcn-lpa", "lanc", "corgcn")
WHOLE_GRAPH_ONLY = ("gcn-lpa", "corgcn")


def fit_neural(name: str, task: NodeTask | LinkTask, options: FitOptions, seed: int) -> Fitted:
    """Train each form of the model, and predict with the one that does best on validation."""
    require_choice("model", name, NEURAL_MODELS)
    require_extra("torch", "fit", f"The model {name}")
    if options.sparse_tensor:
        require_extra("torch_sparse", "sparse", "--sparse-tensor")
    if name in NODE_ONLY and isinstance(task, LinkTask):
        raise InputError(f"The model {name} learns from labels, so it has no link task. Use gcn, sage or netinfof.")
    if name in WHOLE_GRAPH_ONLY and options.batch_size is not None:
        raise InputError(f"The model {name} trains on the whole graph. Leave out --batch-size, or use gcn or sage.")
    if (options.lip or options.label_pairs) and not (isinstance(task, NodeTask) and task.multilabel):
        option = "--lip" if options.lip else "--label-pairs"
        raise InputError(f"{option} needs the node task on multi-label data. Leave it out for this graph.")

    from graphprobe.models.neural.fitting import fit

    return fit(name, task, options, seed)
