"""Each example runs, and shows what it is there to show."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "choose_a_model.py": ((), r"The graph helps"),
    "link_prediction.py": ((), r"hstar: score [6-9]\d\.\d%"),
    "multi_label.py": (("torch",), r"with LIP: macro_ap [6-9]\d\.\d%"),
    "compare_edges.py": ((), r"\A[^\n]*same device"),
    "dask_cluster.py": (("distributed",), r"5 of 5 components"),
    "score_next_month.py": ((), r"Right on (9\d|100)% of the new"),
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name, tmp_path):
    extras, finding = EXPECTED[name]
    for module in extras:
        pytest.importorskip(module)
    run = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert re.search(finding, run.stdout), run.stdout


def test_notebook():
    namespace, shown = {}, []
    for cell in json.loads((EXAMPLES / "tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = cell["source"]
            exec("".join(statements), namespace)
            shown.append(eval(last, namespace))
    pages = [value._repr_html_() for value in shown if hasattr(value, "_repr_html_")]
    assert len(pages) == 4
    assert "The graph helps" in pages[1]
    assert "<img" in pages[2]
