"""The manual's own specs run, and its links lead somewhere."""

import json
import re

import pytest

from tests.support import ROOT, run_spec

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACEHOLDERS = ("...", '"job"', '"file"', '"dataset"', "TABLE")


def whole_specs():
    for page in PAGES:
        for block in re.findall(r"```json\n(.*?)```", page.read_text(), re.DOTALL):
            if block.startswith('{"kind"') and not any(each in block for each in PLACEHOLDERS):
                yield pytest.param(block, id=page.name)


@pytest.mark.parametrize("block", list(whole_specs()))
def test_a_whole_spec_runs(block):
    assert run_spec(json.loads(block)).result.converged


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!http)([^)]+)\)", prose):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target
