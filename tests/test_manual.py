"""The manual names only pages, headings, files and options that exist."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from reconcile.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONS = {
    name: {option for parameter in command.params for option in parameter.opts if option.startswith("--")}
    for name, command in get_command(app).commands.items()
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_what_exists(page):
    text = text_of(page)
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
    for file in re.findall(r"\b(?:benchmarks|tests|reconcile)/[\w/]+\.py", text):
        assert (ROOT / file).exists()
    for command, rest in re.findall(r"\breconcile ([a-z][a-z-]+)([^`#\n]*)", text):
        assert set(re.findall(r"--[a-z-]+", rest)) <= OPTIONS[command]


def test_the_readme_leads_to_every_page():
    assert {page.name for page in PAGES[1:]} <= set(re.findall(r"docs/([\w.-]+)", text_of(PAGES[0])))


def test_the_reference_has_every_command_and_option():
    rows = re.findall(r"^\| `([a-z-]+)[^|]*\|([^|]*)", text_of(ROOT / "docs/commands.md"), re.MULTILINE)
    assert {command: set(re.findall(r"--[a-z-]+", options)) for command, options in rows} == OPTIONS
