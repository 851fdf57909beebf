"""The manual is current, and whatever points into it arrives somewhere."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FILES = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
SOURCES = (".py", ".rs", ".ts", ".tsx", ".toml", ".sh", ".yaml", ".yml", ".ps1", ".service", ".cff")


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or bool(anchor and anchor not in anchors(target))


def found_in(endings, pattern):
    found = [
        (name, link)
        for name in FILES
        if name.endswith(endings)
        for link in re.findall(pattern, (ROOT / name).read_text("utf-8"))
    ]
    assert found
    return found


@pytest.mark.slow  # It needs the built agent.
def test_the_generated_pages_are_current():
    script = runpy.run_path(str(ROOT / "scripts/generate_docs.py"))
    written = {page.name: page.read_text("utf-8") for page in script["FOLDER"].iterdir()}
    assert written == script["pages"](), "run `make generate`"


def test_every_link_between_pages_has_its_file_and_heading():
    links = found_in((".md",), r"\]\((?!https?:)([^)\s]+)\)")
    assert [(name, link) for name, link in links if is_broken(link, ROOT / name)] == []


def test_every_page_that_the_programs_name_exists():
    links = found_in(SOURCES, r"(?<![\w.-])(?<!\w/)docs/[\w/-]+\.md(?:#[\w-]+)?")
    assert [(name, link) for name, link in links if is_broken(link, ROOT / "README.md")] == []


def test_every_link_into_the_method_page_has_its_section():
    page = (ROOT / "frontend/src/pages/method/MethodPage.tsx").read_text("utf-8")
    sections = re.findall(r"(\w+): ", page.partition("const SECTIONS = {")[2].partition("}")[0])
    links = found_in(SOURCES, r'/method(?:#|"\s+hash=")(\w+)')
    assert [(name, link) for name, link in links if link not in sections] == []


def test_a_missing_file_or_heading_is_noticed():
    page = ROOT / "docs" / "limits.md"
    assert is_broken("nothing.md", page)
    assert is_broken("agent.md#nothing", page)
    assert not is_broken("agent.md#exit-codes", page)
