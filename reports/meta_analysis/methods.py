"""The model that a meta-analysis fitted."""

from typing import Any

from reports.kinds import Methods
from reports.stored import Stored
from reports.wording import described, listed

_LIKELIHOODS = {
    "binomial": "events(j, k) ~ Binomial(n(j, k), p(j, k));   {link}(p(j, k)) = η(j, k)",
    "poisson": "events(j, k) ~ Poisson(exposure(j, k) × exp(η(j, k)))",
    "normal": "mean(j, k) ~ Normal(η(j, k), se(j, k)²)",
    "ordered": "counts(j, k) ~ Multinomial;   {link}(P(at or above c)) = η(j, k) − cutpoint(c)",
}
PRIORS = {
    "baseline": "Each study's baseline μ, or the mean of exchangeable baselines",
    "effect": "Each effect d against the reference; effects correlate at 0.5",
    "treatments": "One treatment's effect, independently",
    "tau": "The between-study SD τ",
    "beta": "A slope β, per raw unit",
    "beta_sd": "The SD of exchangeable slopes",
    "class_mean": "Each class's mean effect",
    "class_sd": "The SD of effects within a class",
    "baseline_sd": "The SD of exchangeable baselines",
    "cutpoint_gap": "The distance between neighbouring cutpoints",
}


def methods(stored: Stored) -> Methods:
    spec = stored.spec
    first = (
        f"A Bayesian {spec['effects']}-effects model with a {spec['likelihood']} likelihood and "
        f"the {spec['link']} link was fitted to arm k of study j, in the framework of the NICE "
        "Decision Support Unit's Technical Support Documents 2 to 5."
    )
    if spec.get("synthesis") == "baseline":
        first += f" Only the arms of {spec['reference']} were pooled."
    else:
        first += (
            f" Effects d are against {spec['reference']}. No continuity correction was made. A "
            "study that reports contrasts has a multivariate normal likelihood for them."
        )
    last = (
        "The DIC is the mean residual deviance plus pD, which is taken at the mean fitted values."
    )
    return Methods([first, *options(spec), last], equations(spec), priors=PRIORS)


def equations(spec: dict[str, Any]) -> list[str]:
    likelihood = _LIKELIHOODS[spec["likelihood"]].format(link=spec["link"])
    likelihood += " + log(time(j, k))" * (spec["link"] == "cloglog")
    random = spec["effects"] == "random"
    if spec.get("synthesis") == "baseline":
        return [likelihood, "η(j) ~ Normal(d, τ²)" if random else "η(j) = d"]
    mean = "d(k, 1)" if spec.get("consistency") == "ume" else "d(k) − d(1)"
    mean += " + Σ (β(k) − β(1)) (x(j, k) − centre)" * bool(spec.get("covariates"))
    on_risk = any(each["column"] == "baseline_risk" for each in spec.get("covariates") or [])
    if on_risk or spec.get("baselines") == "exchangeable":
        predictor = "η(j, k) = μ(j) + δ(j, k), where μ(j) is the study's baseline on the reference"
    else:
        predictor = "η(j, k) = μ(j) + δ(j, k) − the mean of δ(j, ·)"
    effect = f"= {mean}"
    if random:
        correlated = spec.get("multi_arm_correction", True) is not False
        effect = f"~ Normal({mean}, τ²)" + ", correlated at 0.5 within a study" * correlated
    return [likelihood, predictor, f"δ(j, k) − δ(j, 1) {effect}"]


def options(spec: dict[str, Any]) -> list[str]:
    said = []
    if spec.get("measure") == "smd":
        said.append("Means were standardised as Hedges' g, by the SD pooled over a study's arms.")
    if excluded := spec.get("exclude_studies"):
        said.append(f"These studies were left out: {listed(excluded, 1000)}.")
    for name, members in (spec.get("groups") or {}).items():
        said.append(f"{listed(members, 100)} were analysed as one treatment, {name}.")
    for each in spec.get("covariates") or []:
        centre = "its mean over studies" if each["centre"] is None else described(each["centre"])
        modified = listed(each["treatments"] or ["every effect"], 100)
        said.append(
            f"The {each['level'] or 'study'}-level covariate {each['column']}, centred on "
            f"{centre}, modifies {modified} ({each['interaction']} interaction)."
        )
    if classes := spec.get("classes"):
        said.append(f"Treatments were put in classes: {described(classes)}.")
        if classes["effects"] == "exchangeable":
            said.append("Within a class, d ~ Normal(the class's mean, class_sd²).")
    if spec.get("baselines") == "exchangeable":
        said.append("Baselines are exchangeable: μ(j) ~ Normal(baseline_mean, baseline_sd²).")
    if spec.get("consistency") == "ume":
        said.append("Consistency was not assumed: each pair compared directly has its own effect.")
    if spec.get("consistency") == "node_split":
        said.append("Each pair with direct and indirect evidence was split in a further fit.")
    if absolute := spec.get("absolute"):
        said.append(f"Absolute outcomes rest on the reference's {described(absolute)}.")
    return [" ".join(said)] if said else []
