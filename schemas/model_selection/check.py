"""Checking a selection's candidates, and settling the studies on which all models are compared."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from schemas.base import Checked
from schemas.faults import Fault, Faults, InvalidSpec, Loc, shown
from schemas.frame import read_table
from schemas.meta_analysis.evidence import Evidence
from schemas.meta_analysis.options import MetaAnalysisOptions
from schemas.meta_analysis.spec import MetaAnalysisSpec
from schemas.model_selection.family import Family, Model
from schemas.model_selection.spec import ModelSelectionSpec
from schemas.reading.wide import as_arms
from schemas.results import Notice

type Fitted = Checked[MetaAnalysisSpec, Evidence]

PLAIN = Model("random")


@dataclass(frozen=True)
class Selection:
    family: Family
    singles: dict[Model, Fitted | str]
    """The fixed-effect model of each candidate alone, or why there is none."""
    arms: int


def check_selection(spec: ModelSelectionSpec) -> Checked[ModelSelectionSpec, Selection]:
    faults = Faults()
    _check_outline(spec, faults)
    shared = {name: getattr(spec, name) for name in MetaAnalysisOptions.model_fields}
    shared["kind"] = "meta_analysis"
    family = Family(
        MetaAnalysisSpec.model_construct(**shared),
        {each.column: each for each in spec.candidates.covariates},
        spec.candidates.groupings,
    )
    try:
        plain = family.check(PLAIN)
    except InvalidSpec as error:
        faults.adopt((), error)
    faults.raise_if_any()

    # Left to its default, a candidate could gain in DIC from pooled baselines that the others lack.
    baselines = {"baselines": plain.spec.baselines}
    family, table = replace(family, shared=family.shared.model_copy(update=baselines)), _Arms(spec)
    tried = {name: _try_covariate(family, name, table, faults) for name in family.covariates}
    faults.raise_if_any()
    lacking = {name: sorted(studies) for name, (_, studies) in tried.items() if studies}
    dropped = sorted({study for studies in lacking.values() for study in studies})
    if dropped:
        family = _without(family, dropped)
        try:
            plain = family.check(PLAIN)
        except InvalidSpec as error:
            message = f"Without the studies that lack a candidate's value, {lacking}: {error}"
            raise InvalidSpec([Fault(loc=("candidates", "covariates"), message=message)]) from None
        for name in (name for name, (found, _) in tried.items() if not isinstance(found, str)):
            tried[name] = _try_covariate(family, name, table, faults)

    singles = {Model("fixed", None, (name,)): found for name, (found, _) in tried.items()}
    checked = [plain, *(each for each in singles.values() if not isinstance(each, str))]
    family = _with_treatments(family, plain, checked, table)
    for name in family.groupings:
        singles[Model("fixed", name)] = _try_grouping(family, name, faults)
    _check_settings(spec, faults)
    faults.raise_if_any()

    defaults = {name: getattr(plain.spec.priors, name) for name in ("baseline", "effect", "tau")}
    settled = {"link": plain.spec.link, "measure": plain.spec.measure}
    settled |= {"priors": spec.priors.model_copy(update=defaults)}  # type: ignore[dict-item]
    resolved = spec.model_copy(update=settled | {"reference": family.shared.reference})
    unusable = {model.label: why for model, why in singles.items() if isinstance(why, str)}
    network = plain.data.network
    return Checked(
        resolved,
        Selection(family, singles, len(network.study)),
        plain.read | {"studies_dropped": dropped, "not_fitted": unusable},
        _warnings(spec, lacking, dropped, unusable),
        studies=network.studies,
    )


def _check_outline(spec: ModelSelectionSpec, faults: Faults) -> None:
    candidates = spec.candidates
    later = "Select a model first, then ask this of it in a meta_analysis."
    least = 2 + 2 * len(candidates.covariates) + len(candidates.groupings) + 1
    rules: list[tuple[Loc, object, str]] = [
        (("consistency",), spec.consistency != "assume", later),
        (("leave_one_out",), spec.leave_one_out, later),
        (("synthesis",), spec.synthesis != "effects", "Candidates modify effects, not baselines."),
        (
            ("reference",),
            candidates.covariates and not spec.reference,
            "Covariates modify effects against a reference, so name it.",
        ),
        (
            ("candidates", "max_models"),
            candidates.max_models < least,
            f"Steps 1 and 2 may take {least} models for these candidates.",
        ),
    ]
    seen = {each.column.casefold() for each in spec.covariates}
    for at, each in enumerate(candidates.covariates):
        repeated = each.column.casefold() in seen
        rules.append((("candidates", "covariates", at), repeated, "A covariate is named twice."))
        seen.add(each.column.casefold())
    for loc, broken, message in rules:
        if broken:
            faults.add(loc, message)


class _Arms:
    """The rows of a table whose studies and treatments are known to be readable."""

    def __init__(self, spec: ModelSelectionSpec) -> None:
        named = {str(role): header for role, header in spec.columns.items()}
        frame = read_table(spec.data, ("data",), Faults(), partial(as_arms, named=named))
        assert frame is not None
        headers = frame.roles(["study", "treatment"], named)
        assert headers is not None
        self.treatments = frame.labels(headers["treatment"])
        self.study_at = dict(zip(frame.lines.tolist(), frame.labels(headers["study"]), strict=True))


def _without(family: Family, studies: Collection[str]) -> Family:
    excluded = [*family.shared.exclude_studies, *sorted(studies)]
    return replace(family, shared=family.shared.model_copy(update={"exclude_studies": excluded}))


def _try_covariate(
    family: Family, name: str, table: _Arms, faults: Faults
) -> tuple[Fitted | str, set[str]]:
    """Its model and the studies that lack it. One that cannot be used costs the others no study."""
    lacking: set[str] = set()
    while True:
        try:
            return _without(family, lacking).check(Model("fixed", None, (name,))), lacking
        except InvalidSpec as error:
            empty = [f.row for f in error.faults if f.row and f.cause == "missing_value"]
            if more := {table.study_at[row] for row in empty} - lacking:
                lacking |= more
                continue
            loc = ("candidates", "covariates", list(family.covariates).index(name))
            for fault in error.faults:
                of_covariate = fault.loc[:1] == ("covariates",)
                of_the_rest = lacking and fault.row is None and not of_covariate
                if not (of_the_rest or fault.cause == "unidentified"):
                    place = (*loc, *fault.loc[2:]) if of_covariate else fault.loc
                    faults.found.append(fault.model_copy(update={"loc": place}))
            rest = f"Without the {len(lacking)} studies that lack it: " if lacking else ""
            return f"{rest}{error}", set()


def _try_grouping(family: Family, name: str, faults: Faults) -> Fitted | str:
    try:
        return family.check(Model("fixed", name))
    except InvalidSpec as error:
        for fault in (each for each in error.faults if each.loc[:1] == ("groups",)):
            faults.add(("candidates", "groupings", name, *fault.loc[1:]), fault.message)
        return str(error)


def _with_treatments(family: Family, plain: Fitted, checked: list[Fitted], table: _Arms) -> Family:
    shared, rows = family.shared, plain.data.network.rows
    treatments = frozenset(table.treatments[row] for row in rows.tolist() if row >= 0)
    modified = {
        covariate.column: treatments.intersection(
            name
            for group in covariate.treatments or ()
            for name in shared.groups.get(group, [group])
        )
        for each in checked
        for covariate in each.spec.covariates
    }
    shared = shared.model_copy(update={"reference": shared.reference or plain.spec.reference})
    return replace(family, shared=shared, treatments=treatments, modified=modified)


def _check_settings(spec: ModelSelectionSpec, faults: Faults) -> None:
    """A setting need not name every candidate: it serves the models whose covariates it names."""
    known = {each.column for each in (*spec.covariates, *spec.candidates.covariates)}
    for at, setting in enumerate(spec.settings):
        loc = ("at", at) if isinstance(spec.at, list) else ("at",)
        for name in sorted(setting.keys() - known):
            faults.add(loc, f"There is no covariate or candidate {shown(name)}.")
        for name in sorted({each.column for each in spec.covariates} - setting.keys()):
            faults.add(loc, f"Give a value for the covariate {shown(name)}.")


def _warnings(
    spec: ModelSelectionSpec,
    lacking: dict[str, list[str]],
    dropped: list[str],
    unusable: dict[str, str],
) -> list[Notice]:
    warnings = [not_fitted(label, why) for label, why in unusable.items()]
    if dropped:
        reasons = "; ".join(f"{name!r} is missing from {each}" for name, each in lacking.items())
        message = (
            f"DICs compare only on the same data, so every model leaves out {dropped}: {reasons}. "
            "Fill in the values, or take out a candidate, to keep them."
        )
        warnings.append(Notice(code="studies_dropped", message=message))
    if spec.effects == "fixed":
        message = 'Selection fits both fixed and random effects, whatever "effects" says.'
        warnings.append(Notice(code="unused", message=message))
    return warnings


def not_fitted(label: str, why: str) -> Notice:
    return Notice(code="model_not_fitted", message=f"The model with {label} was not fitted. {why}")
