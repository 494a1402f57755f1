"""Imports run one way, and the other rules that hold for the whole package."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import graphprobe

PACKAGE = Path(graphprobe.__file__).parent

# Each may import only those that come after it.
LAYERS = """cli reporting models diagnostics learners features io example synthetic tasks compute results render
data files progress errors version""".split()  # noqa: SIM905


def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imports():
    """Each module's imports from this package, those inside functions too."""
    names = {path: ".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in PACKAGE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for path, name in names.items() if not name.startswith("__")}
    for module, path in modules.items():
        found = set()
        for node in ast.walk(parsed(path)):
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


def test_the_back_ends_and_kernels_see_no_graph():
    paths = [*(PACKAGE / "compute").glob("*.py"), *PACKAGE.rglob("*kernels.py"), PACKAGE / "models/neural/edges.py"]
    names = [node for path in paths for node in ast.walk(parsed(path)) if isinstance(node, ast.alias)]
    assert {"Graph", "Adjacency"} & {name.name for name in names} == {"Adjacency"}


def texts(tree):
    """The strings in the code, without the docstrings."""
    docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
    formatted = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]
    return [node.value for node in constants if isinstance(node.value, str)] + formatted


def test_no_message_names_a_flag_literally():
    """`errors.option` spells an option for Python or the command line, and `errors.flag` inside a shell command."""
    exempt = ("cli/", "errors.py")
    found = [
        (name, text)
        for path in PACKAGE.rglob("*.py")
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(exempt)
        for text in texts(parsed(path))
        if re.search(r"(?<![-\w])--[a-z{]", re.sub(r"\(graphprobe [^)]*\)", "", text))  # less whole commands
    ]
    assert found == []
