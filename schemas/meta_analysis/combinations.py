"""Options of a `meta_analysis` that cannot go together, whatever the data."""

from schemas.faults import Faults
from schemas.meta_analysis.options import BASELINE_RISK, MetaAnalysisOptions


def check_combinations(options: MetaAnalysisOptions, faults: Faults) -> None:
    ordered, ume = options.likelihood == "ordered", options.consistency == "ume"
    columns = [covariate.column for covariate in options.covariates]
    by_class = any(covariate.interaction == "class" for covariate in options.covariates)
    on_baselines = BASELINE_RISK in columns or options.baselines == "exchangeable"
    absolute = options.absolute
    rules = [
        (
            "categories",
            ordered and not options.categories,
            "Name the columns of the ordered categories.",
        ),
        (
            "categories",
            not ordered and options.categories,
            "Only the ordered likelihood has categories.",
        ),
        (
            "categories",
            len(set(options.categories or ())) < len(options.categories or ()),
            "A category is named twice.",
        ),
        (
            "counts",
            ordered and not options.counts,
            'Say whether the counts are "cumulative" or "exclusive".',
        ),
        ("counts", not ordered and options.counts, "Only the ordered likelihood takes this."),
        (
            "reference",
            columns and not options.reference,
            "Covariates modify effects against a reference, so name it.",
        ),
        (
            "reference",
            on_baselines and not columns and not options.reference,
            "Baselines are the reference's outcomes, so name it.",
        ),
        (
            "reference",
            absolute and not options.reference,
            "absolute.baseline is the reference's outcome, so name the reference.",
        ),
        ("covariates", len(set(columns)) < len(columns), "A covariate is named twice."),
        ("classes", by_class and not options.classes, "An interaction by class needs classes."),
        ("at", options.at and not columns, "There are no covariates to predict at."),
        (
            "consistency",
            on_baselines and options.consistency != "assume",
            "Inconsistency is not modelled together with baselines or baseline risk.",
        ),
        (
            "treatment_order",
            options.treatment_order and options.consistency == "assume",
            "Only inconsistency models use an order.",
        ),
        (
            "absolute",
            absolute and options.link == "cloglog" and not absolute.time,
            "Give the time at which risks are wanted.",
        ),
        (
            "absolute",
            absolute and absolute.time and options.link != "cloglog",
            "Only a cloglog model takes a time.",
        ),
        (
            "absolute",
            absolute and options.likelihood == "normal" and options.measure != "mean_difference",
            f"A {options.measure} from contrasts has no natural scale here.",
        ),
        (
            "absolute",
            absolute and ordered and isinstance(absolute.baseline, str),
            "Give an ordered outcome's baseline as a risk or a normal.",
        ),
    ]
    for field, broken, message in rules:
        if broken:
            faults.add((field,), message)

    if not ume and not options.multi_arm_correction:
        faults.add(("multi_arm_correction",), "Only unrelated mean effects can go without it.")
    if ume:
        for field in ("classes", "covariates", "absolute", "leave_one_out"):
            if getattr(options, field):
                faults.add(
                    (field,), "Unrelated mean effects give no effects against one reference."
                )
        if options.priors.treatments:
            faults.add(("priors", "treatments"), "Unrelated mean effects all take priors.effect.")
    if options.synthesis == "baseline":
        _check_baseline_synthesis(options, faults)


def _check_baseline_synthesis(options: MetaAnalysisOptions, faults: Faults) -> None:
    if options.reference is None:
        faults.add(("reference",), "Name the treatment whose arms are to be pooled.")
    if options.likelihood == "ordered" or options.measure == "smd":
        faults.add(("synthesis",), "A baseline synthesis needs binomial, Poisson or normal arms.")
    unwanted = {
        "classes": options.classes,
        "covariates": options.covariates,
        "absolute": options.absolute,
        "better": options.better,
        "baselines": options.baselines == "exchangeable",
        "consistency": options.consistency != "assume",
    }
    for field in (field for field, given in unwanted.items() if given):
        faults.add((field,), "This is for a synthesis of effects, not of baselines.")
