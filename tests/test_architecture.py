"""What CONTRIBUTING.md promises of the code's shape."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import sattl
import sattl_agents
import sattl_envs

ROOT = Path(__file__).parents[1]
PACKAGES = [sattl, sattl_envs, sattl_agents]  # from the bottom up
# Users call no constructor of these.
MADE_BY_US = {"Agent", "Dfa", "Follower", "Formula", "Ldba", "Ltl", "Ltlf", "Machine", "ParseError"}


def imports():
    """By module, those of ours that it imports anywhere: in a function, or only for types, too."""
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for root in (Path(package.__file__).parent for package in PACKAGES)
        for path in (*root.rglob("*.py"), *root.rglob("*.pyi"))
    }
    found = {}
    for module, path in files.items():
        source = path.read_text() if path.suffix == ".py" else ""  # a stub imports nothing
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
        names = [(f"{node.module}.{alias.name}", node.module) for node in statements for alias in node.names]
        found[module] = {inner if inner in files else outer for inner, outer in names} & files.keys()
    return found


def test_imports_point_one_way():
    graph, layers = imports(), [package.__name__ for package in PACKAGES]
    assert len(list(TopologicalSorter(graph).static_order())) > 200  # a cycle raises
    layer = {module: layers.index(module.partition(".")[0]) for module in graph}
    assert not [(module, other) for module, others in graph.items() for other in others if layer[other] > layer[module]]


def test_imports_point_one_way_between_the_folders_of_each_package():
    """An import counts for the two siblings, be they files or folders, under which the modules' paths part."""
    graph = defaultdict(set)
    for module, others in imports().items():
        for other in others:
            ours, theirs = module.split("."), other.split(".")
            for depth, (one, another) in enumerate(zip(ours, theirs, strict=False), 1):
                if one != another:
                    graph[".".join(ours[:depth])].add(".".join(theirs[:depth]))
                    break
    assert "sattl.machines" in graph["sattl.episodes"]
    TopologicalSorter(graph).prepare()  # a cycle raises


def test_each_concept_is_where_contributing_says():
    page = (ROOT / "CONTRIBUTING.md").read_text().split("### Where each concept lives")[1].split("\n## ")[0]
    rows = re.findall(r"^\|[^|]*\| `(\w+)`.* \| `([\w/.]+)` \|$", page, re.MULTILINE)
    files = [path for package in PACKAGES for path in Path(package.__file__).parent.rglob("*.py")]
    assert len(rows) > 10
    for name, place in rows:
        definition = re.compile(rf"^(class |def )?{name}\b *[(:\[=]", re.MULTILINE)
        (only,) = (path for path in files if definition.search(path.read_text()))
        assert only.match(place.removeprefix("envs/").removeprefix("agents/"))


def public_names(package):
    for name in package.__all__:
        yield name, (thing := getattr(package, name))
        for base in getattr(thing, "__mro__", ()):
            for key, member in vars(base).items() if base.__module__.startswith("sattl") else ():
                is_code = callable(member) or isinstance(member, property | cached_property | classmethod)
                is_gymnasiums = key in ("reset", "step", "render", "close_extras") and hasattr(thing, "unwrapped")
                if is_code and not key.startswith("_") and not is_gymnasiums:
                    yield f"{name}.{key}", getattr(thing, key)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_every_public_name_has_a_docstring_with_its_arguments(package):
    missing = []
    for name, thing in public_names(package):
        text = thing.__doc__ or inspect.getdoc(thing) or ""
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        has_arguments = callable(thing) and not is_error and name not in MADE_BY_US
        arguments = set(inspect.signature(thing).parameters) - {"self"} if has_arguments else ()
        missing += [name] * (not text)
        missing += [f"{name}({one})" for one in arguments if not re.search(rf"`{one}\b|\b{one}(, \w+)*:", text)]
    assert not missing
