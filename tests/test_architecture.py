"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import graphprobe

PACKAGE = Path(graphprobe.__file__).parent

# Each may import only those that come after it.
LAYERS = """cli reporting models diagnostics embeddings io synthetic links metrics holdout compute results render data
files progress errors version""".split()  # noqa: SIM905


def imports():
    """Each module's imports from this package, those inside functions too."""
    names = {path: ".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in PACKAGE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for path, name in names.items() if not name.startswith("__")}
    for module, path in modules.items():
        found = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.level or node.module.split(".")[0] == "graphprobe"):
                assert not node.level, f"{module} has a relative import"
                for alias in node.names:
                    target = f"{node.module}.{alias.name}".removeprefix("graphprobe.")
                    found.add(target if target in modules else target.rpartition(".")[0] or "cli")
        yield module, found


def test_no_layer_imports_a_higher_one():
    def height(module):
        return -LAYERS.index(module.split(".")[0])

    upward = [(module, other) for module, others in imports() for other in others if height(other) > height(module)]
    assert upward == []


def test_no_modules_import_each_other():
    order = list(TopologicalSorter(dict(imports())).static_order())  # raises on a cycle
    assert order.index("compute.linalg") < order.index("diagnostics.score.run")


def test_no_module_hides_a_public_function():
    assert not {path.stem for path in PACKAGE.iterdir()} & set(graphprobe.__all__)
