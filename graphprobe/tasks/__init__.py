"""What is predicted, by which metric, and on which split. The test answers are held apart."""

from graphprobe.tasks.choosing import TASKS, as_models_see, diagnostic_task, model_task, prepare_task
from graphprobe.tasks.link_holdout import PairSample
from graphprobe.tasks.links import LinkTask
from graphprobe.tasks.nodes import LabelTask, NodeTask, NumberTask
from graphprobe.tasks.task import Answers, Task

__all__ = [
    "TASKS",
    "Answers",
    "LabelTask",
    "LinkTask",
    "NodeTask",
    "NumberTask",
    "PairSample",
    "Task",
    "as_models_see",
    "diagnostic_task",
    "model_task",
    "prepare_task",
]
