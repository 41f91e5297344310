"""A meta-analysis's answer in words, and its league table."""

from reports.grids import Grid, league
from reports.kinds import Answer
from reports.meta_analysis.effects import treatments
from reports.meta_analysis.scale import Scale, compares, direction
from reports.stored import Stored, distinct
from reports.wording import counted, estimate, listed, percent, prior_mark


def answer(stored: Stored) -> Answer:
    scale, effects, spec = Scale.of(stored), stored.rows("effects"), stored.spec
    studies = counted(len(distinct(stored.rows("studies"), "study")), "study", "studies")
    measure = scale.name[:1].lower() + scale.name[1:]
    ranks = {row["treatment"]: row for row in stored.rows("ranks")}
    if len(effects) == 1 and not (compares(stored) and len(treatments(stored)) > 2):
        against = f" against {spec['reference']}" * compares(stored)
        sentences = [
            f"From {studies}, the {measure} for {effects[0]['treatment']}{against} is "
            f"{scale.estimate(effects[0])}{prior_mark(effects[0])}.{direction(stored)}"
        ]
    else:
        sentences = [_network(stored, studies)]
    sentences += _regression(stored) + _splits(stored)
    if len(ranks) > 2:
        name, best = next(iter(ranks.items()))
        sentences.append(
            f"{name} has the best mean rank, {best['mean_rank']:.1f}, and its probability of being "
            f"the best is {percent(best['p_best'])}."
        )
    fit, tau = stored.rows("fit")[0], stored.parameter("tau")
    spread = ""
    if tau:
        spread = f"The between-study SD is {estimate(tau, 'median')} on the link scale"
        spread += f"{prior_mark(tau)}. "
    sentences.append(
        f"{spread}The residual deviance is {fit['resdev']:,.1f} on {fit['data_points']:,} data "
        f"points, and the DIC is {fit['dic']:,.1f}."
    )
    header = ["Treatment", scale.name, *["Predictive, for a new study"] * bool(tau)]
    rows = []
    for row in sorted(effects, key=lambda row: ranks.get(row["treatment"], {}).get("mean_rank", 0)):
        cells = [row["treatment"], scale.estimate(row) + " *" * bool(row.get("decided_by_prior"))]
        cells += [scale.estimate(row, prefix="pred_")] if tau else []
        rows.append(cells + ([f"{ranks[row['treatment']]['sucra']:.2f}"] if ranks else []))
    title = f"Against {spec['reference']}" if compares(stored) else "Pooled baseline"
    note = "Medians and 95% credible intervals" + ", at the covariates' centres" * bool(
        spec.get("covariates")
    )
    note += ". * The prior decides this." if any(r[1][-1] == "*" for r in rows) else "."
    return Answer(sentences, [Grid(title, header + ["SUCRA"] * bool(ranks), rows, note=note)])


def _regression(stored: Stored) -> list[str]:
    """An effect that covariates modify means nothing without their values."""
    covariates = stored.spec.get("covariates")
    if not covariates:
        return []
    centres = [_centre(each["column"], each["centre"]) for each in covariates]
    rows = filter(None, map(stored.parameter, distinct(stored.rows("slopes"), "parameter")))
    slopes = [f"{row['name']} is {estimate(row, 'median')}{prior_mark(row)}" for row in rows]
    return [f"That is at {listed(centres)}. On the link scale, the slope {listed(slopes, 4)}."]


def _splits(stored: Stored) -> list[str]:
    rows = stored.rows("node_splits", decided_by_prior=False)
    apart = [f"{row['treatment']} against {row['versus']}" for row in rows if row["p"] < 0.05]
    said = (
        f"Direct and indirect evidence disagree (p < 0.05) in {len(apart)} of "
        f"{counted(len(rows), 'split comparison')} that the data bound: {listed(apart)}."
    )
    return [said] * bool(apart)


def _centre(column: str, centre: float | str | None) -> str:
    if centre is None:
        return f"the studies' mix of {column}"
    return f"{column} = {centre}" if isinstance(centre, str) else f"{column} = {centre:.6g}"


def _network(stored: Stored, studies: str) -> str:
    effects = [row for row in stored.rows("effects") if not row.get("decided_by_prior")]
    sides = {
        "higher": [row["treatment"] for row in effects if row["lower"] > 0],
        "lower": [row["treatment"] for row in effects if row["upper"] < 0],
    }
    clear = [f"{side} with {listed(names)}" for side, names in sides.items() if names]
    reference, *others = treatments(stored)
    estimated = distinct(stored.rows("effects"), "treatment")
    reasons = {
        "whose effect the prior decides": set(estimated) - set(distinct(effects, "treatment")),
        f"which no study compares with {reference}": set(others) - set(estimated),
    }
    apart = [f"{listed(sorted(names))}, {why}" for why, names in reasons.items() if names]
    none = "none of the rest" if apart else "no treatment"
    found = f"the outcome is {', and '.join(clear)}" if clear else f"{none} clearly differs"
    left_out = f"No claim is made for {'; and '.join(apart)}. " * bool(apart)
    return (
        f"The network has {studies} of {len(others) + 1} treatments. {left_out}"
        f"Against {reference}, and by 95% credible intervals, {found}.{direction(stored)}"
    )


def leagues(stored: Stored) -> list[Grid]:
    if not stored.has("contrasts"):
        return []
    scale = Scale.of(stored)
    pairs = {(row["treatment"], row["versus"]): row for row in stored.rows("contrasts")}

    def cell(a: str, b: str) -> tuple[str, bool]:
        row, sign = (pairs[a, b], 1) if (a, b) in pairs else (pairs.get((b, a)), -1)
        if row is None:
            return "", False
        by_prior = bool(row.get("decided_by_prior"))
        clear = row["lower"] * row["upper"] > 0 and not by_prior
        return scale.estimate(row, sign) + " *" * by_prior, clear

    names = distinct(stored.rows("ranks"), "treatment") or treatments(stored)
    note = "Row against column: median and 95% interval, in bold if that excludes no effect."
    if any(row.get("decided_by_prior") for row in pairs.values()):
        note += " * The prior decides this."
    return league(scale.name, names, cell, note)
