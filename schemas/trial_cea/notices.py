"""What a user should know about how their trial was read."""

from collections.abc import Iterator

import numpy as np

from schemas.frame import Frame
from schemas.reading.labels import header_key
from schemas.results import Bools, Floats
from schemas.trial_cea.design import OWN_VARIANCE_FROM, Design
from schemas.trial_cea.options import QUANTITIES
from schemas.trial_cea.scopes import Scope
from schemas.trial_cea.trial import Trial


def missing_counts(trial: Trial) -> dict[str, int]:
    columns: list[tuple[str, Floats]]
    columns = [(quantity, trial.outcome(quantity)) for quantity in QUANTITIES[::-1]]
    columns += [(each.name, trial.x[each.columns[0]]) for each in trial.incomplete]
    return {name: count for name, values in columns if (count := int(np.isnan(values).sum()))}


def notices(design: Design, frame: Frame, scopes: list[Scope]) -> Iterator[tuple[str, str]]:
    """Codes and messages."""
    yield from _of_patients(design, frame)
    yield from _of_centres(design, scopes)


def _of_patients(design: Design, frame: Frame) -> Iterator[tuple[str, str]]:
    trial, options = design.trial, design.options
    used = {frame.find(name) for name in (*options.covariates.either(), *options.columns.values())}
    unused = [h for h in frame.headers if "baseline" in header_key(h) and h not in used]
    if unused:
        yield (
            "unused_baseline",
            f"The columns {unused} are not among the covariates. Adjusting for a baseline value "
            "can change a difference, even its sign.",
        )
    if missing := missing_counts(design.recorded):
        counts = ", ".join(f"{name} for {count:,}" for name, count in missing.items())
        yield (
            "missing_values",
            f"Of {len(trial.arm):,} patients, values are missing: {counts}. All are kept, and the "
            "values are taken as missing at random given what the model holds. Try missing_shift "
            "to see how much that matters.",
        )
    if design.control_cost is not None:
        yield (
            "fixed_control_cost",
            f"Every cost in {trial.arms[0]!r} is {design.control_cost:g}, which is taken as "
            "certain. Only the other arms' costs are modelled.",
        )
    if design.hurdle:
        yield (
            "zero_costs",
            f"{int((trial.cost == 0).sum()):,} costs are zero, so the chance of any cost has a "
            "regression of its own. Mean costs include the zeros.",
        )


def _of_centres(design: Design, scopes: list[Scope]) -> Iterator[tuple[str, str]]:
    trial, centres = design.trial, design.centres

    def listed(marked: Bools) -> str:
        names = [trial.centres[centre] for centre in np.flatnonzero(marked)]
        more = f" and {len(names) - 20} more" * (len(names) > 20)
        return f"{names[:20]}{more} ({trial.patients[marked].sum():,} patients)"

    if design.random_intercepts:
        yield (
            "cluster_randomised",
            "The trial is taken as cluster randomised, so centres have random intercepts, whose "
            "SDs are tau_cost and tau_effect. Differences are overall, not for each centre.",
        )
    elif design.options.randomisation == "cluster":
        yield (
            "clusters_ignored",
            "The trial is cluster randomised, so pooled intervals are likely to be too narrow.",
        )
    lacking = ~design.known.all(axis=1)
    if design.random_differences and lacking.any():
        yield (
            "centres_without_comparison",
            f"The centres {listed(lacking)} lack costs or effects in some arm, so those "
            "differences are predictions from the other centres.",
        )
    if not design.in_overall.all():
        yield (
            "centres_not_estimated",
            f"The centres {listed(~design.in_overall)} have too few observed outcomes for some "
            "differences, which are null, and are outside the overall population.",
        )
    shared = ((trial.patients > 0) & ~design.own_variance).any(axis=1)
    if design.options.variances == "by_centre" and shared.any() and len(shared) > 1:
        yield (
            "variances_shared",
            f"In some arm the centres {listed(shared)} share their SDs, as each SD needs "
            f"{OWN_VARIANCE_FROM} complete patients.",
        )
    for scope in scopes:
        z = scope.z
        if z is not None and ((z < centres.z.min(axis=0)) | (z > centres.z.max(axis=0))).any():
            yield (
                "extrapolation",
                f"{scope.label!r} has centre covariates beyond those of the trial's centres.",
            )
    shift = design.options.missing_shift
    if idle := [
        q for q in QUANTITIES if getattr(shift, q) and q not in missing_counts(design.recorded)
    ]:
        yield "shift_unused", f"No {' or '.join(idle)} is missing, so its shift changes nothing."
