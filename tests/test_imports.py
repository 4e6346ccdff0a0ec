"""The package's imports form no cycle. Those inside functions and under TYPE_CHECKING count."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import aamtrack


def import_graph(package):
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }

    def imported(path):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in files else node.module for name in names)

    return {module: set(imported(path)) & files.keys() for module, path in files.items()}


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def test_no_module_imports_itself_by_any_route():
    assert cycle_in(import_graph(Path(aamtrack.__file__).parent)) is None


@pytest.mark.parametrize(
    "source", ["import p.a", "def f():\n    from p import a", "if TYPE_CHECKING:\n    from p.a import A"]
)
def test_each_kind_of_import_counts(tmp_path, source):
    (package := tmp_path / "p").mkdir()
    (package / "a.py").write_text("from p.b import B")
    (package / "b.py").write_text(source)
    assert cycle_in(import_graph(package))
