"""Running specs in process, and reading the reference material kept beside the repository."""

import json
from pathlib import Path

import pytest

from models import kinds
from models.control import NeedsJobs
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"the reference file shared/{path} is absent")
    return SHARED / path


def hard_input(name):
    cases = json.loads(shared("inputs/cases.json").read_text())
    return next(case["spec"] for case in cases if case["id"] == name)


def run_checked(checked):
    needed = {name: run_checked(spec.check(lambda _: None)) for name, spec in checked.needs.items()}
    while True:
        try:
            return kinds.run(checked, needed)
        except NeedsJobs as asked:
            needed |= {name: run_checked(each) for name, each in asked.needs.items()}


def run_spec(document):
    """The outcome of a spec and its nested sources, with no store or queue."""
    posted = check_spec(document)
    resolved = posted.spec.check(lambda _: None)  # A worker has only this.
    assert resolved.warnings == posted.warnings
    return run_checked(resolved)


def faults_of(document):
    with pytest.raises(InvalidSpec) as refusal:
        check_spec(document)
    return refusal.value.faults
