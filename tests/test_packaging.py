"""Test the package's metadata and stub against its source."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pm4py_casenotion as cn

PACKAGE = cn.__name__
ROOT = Path(__file__).parents[1]
RUNTIME_EXTRAS = ("gensim", "polars", "spark")
# markupsafe is installed as a dependency of jinja2.
DISTRIBUTIONS_BY_MODULE = {
    "crawleruseragents": "crawler_user_agents",
    "bs4": "beautifulsoup4",
    "markupsafe": "jinja2",
}


def iter_source_nodes():
    """Yield each syntax node of the package, with the name of its subpackage or module."""
    for path in (ROOT / PACKAGE).rglob("*.py"):
        subpackage = path.relative_to(ROOT / PACKAGE).parts[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield subpackage, node


def test_declared_dependencies_match_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra in RUNTIME_EXTRAS:
        requirements += project["optional-dependencies"][extra]
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in requirements}

    modules = set()
    for _, node in iter_source_nodes():
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    libraries = {name.partition(".")[0] for name in modules} - {PACKAGE, *sys.stdlib_module_names}
    assert {DISTRIBUTIONS_BY_MODULE.get(name, name) for name in libraries} == declared


def test_stub_lists_every_public_name():
    stub = (ROOT / PACKAGE / "__init__.pyi").read_text("utf-8")
    modules_by_name = {
        alias.asname: node.module.removeprefix(f"{PACKAGE}.")
        for node in ast.parse(stub).body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert modules_by_name == cn._MODULE_OF
    assert all(getattr(cn, name) for name in cn.__all__)
    assert (ROOT / PACKAGE / "py.typed").exists()


def test_only_cli_prints():
    printing_subpackages = {
        subpackage
        for subpackage, node in iter_source_nodes()
        if isinstance(node, ast.Name) and node.id == "print"
    }
    assert printing_subpackages == {"cli"}
