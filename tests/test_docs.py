"""The manual's examples run, and it covers the public names."""

import importlib.util
import re
import shlex
from pathlib import Path

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import COMMANDS, main
from pm4py_casenotion.core import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"audit.md": "pm4py_casenotion_audit", "spark.md": "pyspark"}
BLOCK = re.compile(r"^```(python|console|toml)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def has_examples(page):
    return any(kind != "toml" for kind, _, _ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name in NEEDS and not importlib.util.find_spec(NEEDS[page.name]):
        pytest.skip(f"{NEEDS[page.name]} is not installed")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample_logs").symlink_to(ROOT / "sample_logs")
    (tmp_path / "plugins").symlink_to(ROOT / "plugins")
    namespace = {"__name__": "example"}
    try:
        for kind, heading, text in BLOCK.findall(page.read_text("utf-8")):
            if saved_as := re.search(r'title="(.+)"', heading):
                Path(saved_as[1]).write_text(text, "utf-8")
            elif kind == "python":
                exec(compile(text, page.name, "exec"), namespace)
            elif kind == "console":
                for line in re.findall(r"^\$ casenotion (.*)", text.replace("\\\n", " "), re.M):
                    assert main(shlex.split(line, comments=True)) == 0, line
    finally:
        registry._get_manager.cache_clear()  # forget the plugins that the page registered


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_command_and_hook_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [*cn.__all__, *(f"casenotion {command}" for command in COMMANDS)]
    names += [f"casenotion_{kind}" for kind in registry.KINDS]
    assert [name for name in names if name not in manual] == []
