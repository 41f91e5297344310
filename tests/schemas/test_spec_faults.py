import copy
from typing import Annotated, Literal

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from schemas.base import Checked, Spec, Strict
from schemas.faults import MAX_FAULTS, Faults, InvalidSpec
from schemas.kinds import KINDS, check_spec
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.validation.places import replaced
from tests.support import faults_of

CSV = "study,treatment,events,n\n1,A,12,80\n1,B,7,82\n"
GOOD = {"kind": "meta_analysis", "data": {"csv": CSV}}
BAD_TABLE = GOOD | {"data": {"csv": CSV.replace("12", "90")}}
IN_TABLE = (("data",), 2)


class Beta(Strict):
    dist: Literal["beta"]
    alpha: float
    beta: float


class Normal(Strict):
    dist: Literal["normal"]
    sd: float


type Quantity = float | str | Annotated[Beta | Normal, Field(discriminator="dist")]


class Node(Strict):
    p: Quantity
    branches: list["Node"] = []


class Toy(Spec):
    """A kind with unions, recursion and nested specs."""

    kind: Literal["toy"]
    model: Node
    parameters: dict[str, Quantity] = {}
    sources: dict[str, MetaAnalysisSpec] = {}

    def check(self, find_job):
        faults = Faults()
        if isinstance(self.model.p, str) and self.model.p not in self.parameters:
            faults.add(("model", "p"), f"{self.model.p!r} is not a parameter.")
        for name, source in self.sources.items():
            try:
                source.check(find_job)
            except InvalidSpec as error:
                faults.adopt(("sources", name), error)
        faults.raise_if_any()
        return Checked(self, None, {})


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(KINDS, "toy", Toy)
    return {"kind": "toy", "model": {"p": 1}}


def places(document):
    return [(fault.loc, fault.row) for fault in faults_of(document)]


@pytest.mark.parametrize(
    ("change", "loc", "words"),
    [
        ({"sed": 2}, ("sed",), "Did you mean 'seed'?"),
        ({"zzz": 2}, ("zzz",), "The fields are kind, name"),
        ({"seed": True}, ("seed",), "must be a number, not true"),
        ({"seed": 10**30}, ("seed",), "too long"),
        ({"name": "a\0"}, ("name",), "NUL"),
        ({"name": "\ud800"}, ("name",), "surrogate"),
        ({"effects": "Random"}, ("effects",), "Did you mean 'random'?"),
        ({"sampling": {"ess": 5}}, ("sampling", "ess"), "ess must be at least 100, not 5."),
        ({"columns": {"evnts": "events"}}, ("columns", "evnts"), "Did you mean 'events'?"),
        ({"priors": {"tau": {"dist": "x"}}}, ("priors", "tau", "dist"), "'half_normal'"),
        (
            {"priors": {"tau": {"dist": "half_normal", "sd": True}}},
            ("priors", "tau", "sd"),
            "must be a number",
        ),
        (
            {"priors": {"effect": {"dist": "normal", "precision": 1e-6}}},
            ("priors", "effect", "precision"),
            "Give sd",
        ),
        (
            {"priors": {"tau": {"dist": "uniform", "lower": 2, "upper": 1}}},
            ("priors", "tau"),
            "below upper",
        ),
    ],
)
def test_a_bad_field_is_one_plain_fault_and_hides_nothing(change, loc, words):
    field, table = faults_of(BAD_TABLE | change)
    assert (field.loc, (table.loc, table.row)) == (loc, IN_TABLE)
    assert words in field.message and "Value error" not in field.message


def test_a_count_may_be_written_with_an_exponent():
    assert check_spec(GOOD | {"sampling": {"ess": 1e4}}).spec.sampling.ess == 10_000


@pytest.mark.parametrize(
    "change",
    [{"colums": {"events": "r"}}, {"columns": {"events": ["r"]}}, {"columns": "r"}, {"link": "?"}],
)
def test_a_field_set_aside_causes_no_false_fault(change):
    [fault] = faults_of(GOOD | {"data": {"csv": CSV.replace("events", "r")}} | change)
    assert fault.loc[0] in change


def test_the_posted_document_is_left_alone():
    document = BAD_TABLE | {"sampling": {"ess": 1, "rhatt": 1.1}}
    before = copy.deepcopy(document)
    assert len(faults_of(document)) == 3
    assert document == before


@pytest.mark.parametrize(
    ("quantity", "inner", "words"),
    [
        (True, (), "a number or text or an object, not true"),
        ({"dist": "beta", "alpha": "x", "beta": 1}, ("alpha",), "must be a number"),
        ({"dist": "beta", "alpha": 1, "beta": False}, ("beta",), "must be a number"),
        ({"dist": "beta", "beta": 1}, ("alpha",), "required"),
        ({"dist": "beta", "alfa": 1, "alpha": 1, "beta": 1}, ("alfa",), "dist, alpha, beta"),
        ({"dist": "normal", "tau": 1}, ("tau",), "Give sd"),
    ],
)
def test_a_union_gives_one_fault_at_the_true_path(toy, quantity, inner, words):
    [named] = faults_of(toy | {"parameters": {"q": quantity}, "model": {"p": "q"}})
    [deep] = faults_of(toy | {"model": {"p": 1, "branches": [{"p": 1}, {"p": quantity}]}})
    assert named.loc == ("parameters", "q", *inner)
    assert deep.loc == ("model", "branches", 1, "p", *inner)
    assert words in named.message and words in deep.message


@pytest.mark.parametrize("model", [{"p": "unknown"}, {"p": []}])
def test_a_nested_spec_is_checked_whatever_else_is_wrong(toy, model):
    document = toy | {"model": model, "sources": {"trials": BAD_TABLE | {"seed": -1}}}
    found = places(document)
    assert len(found) == 3
    assert set(found) == {
        (("model", "p"), None),
        (("sources", "trials", "seed"), None),
        (("sources", "trials", "data"), 2),
    }


def test_unstorable_text_is_found_in_a_large_table():
    rows = [{"study": at // 2, "treatment": at % 2, "events": 1, "n": 9} for at in range(100)]
    rows[71]["note"] = "\0"
    assert places(GOOD | {"data": rows}) == [(("data", 71, "note"), None)]
    assert places(GOOD | {"data": {"csv": CSV.replace("B", "B\0")}}) == [(("data", "csv"), 3)]


@pytest.mark.parametrize("depth", [120, 5000])
@pytest.mark.parametrize("rows", [1, 50])
def test_absurd_nesting_is_a_fault(depth, rows):
    cell = []
    for _ in range(depth):
        cell = [cell]
    [fault] = faults_of(GOOD | {"data": [{"note": cell}] * rows})
    assert "nested" in fault.message


def test_the_list_of_faults_has_a_limit():
    faults = faults_of(GOOD | {f"x{at}": 1 for at in range(1500)})
    assert len(faults) == MAX_FAULTS
    assert "501 more" in faults[-1].message


WORDS = st.sampled_from(
    ["dist", "sd", "csv", "normal", "uniform", "tau", "n", "kind", "\0", "\ud800"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
PLACES = [(name,) for name in MetaAnalysisSpec.model_fields] + [
    ("priors", "tau"),
    ("priors", "treatments"),
    ("data", 0),
    ("data", 1, "n"),
    ("data", 1, "study"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.dictionaries(st.sampled_from(PLACES), JSON, max_size=3))
def test_any_document_is_accepted_or_refused_in_words_that_can_be_sent(changes):
    rows = [{"study": 1, "treatment": name, "events": 1, "n": 9} for name in "AB"]
    document = GOOD | {"data": rows, "priors": {}}
    for loc in sorted(changes, key=len, reverse=True):
        document = replaced(document, loc, changes[loc])
    try:
        answer = [check_spec(document).read]
    except InvalidSpec as error:
        answer = [fault.model_dump() for fault in error.faults]
    assert answer and b"\\u0000" not in orjson.dumps(answer)


@pytest.mark.filterwarnings("error")
def test_a_ragged_row_never_reaches_the_model():
    assert places(GOOD | {"data": {"csv": CSV.replace("80", "1,080")}}) == [IN_TABLE]
