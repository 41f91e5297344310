"""The model that a trial's analysis fitted."""

from typing import Any

from reports.kinds import Methods
from reports.stored import Stored
from reports.wording import described, listed

_LINKS = {"normal": "identity", "bernoulli": "logit"}
_ON = {
    "intercept": "The control arm's {}, at the covariates' means",
    "centre": "A centre's departure in {} from the common intercept",
    "d": "Each arm's difference in {}",
    "beta": "Each covariate's slope on {}, per SD of the covariate",
    "sigma": "The spread of {} between patients",
    "tau": "The SD between centres in {}",
}
_PRIORS = {
    **{f"{stem}_{q}": text.format(q) for stem, text in _ON.items() for q in ("cost", "effect")},
    "theta": "The slope θ of a patient's cost on their effect",
    "slope": "The slope of a centre's cost on its effect",
    "parameters": "One coefficient",
    "nuisance": "The model of zero costs or missing covariates",
}


def methods(stored: Stored) -> Methods:
    spec = stored.spec
    varies = "arm" if spec["variances"] == "by_arm" else "centre and arm"
    text = (
        "A Bayesian bivariate model after Manca et al. (2007) was fitted to the effect e and cost "
        f"c of patient i in arm k of centre j, with {spec['pooling']} centres and "
        f"{spec['randomisation']} randomisation. Differences are against {spec['control']}, and "
        f"are of means on the natural scale. Spreads and the slope θ differ by {varies}. Patients' "
        "covariates x are centred on the trial's mean, and centres' covariates z on their "
        "unweighted mean. Missing values are taken to be missing at random"
    )
    shifted = any(spec["missing_shift"].values())
    text += f", and are then shifted: {described(spec['missing_shift'])}." if shifted else "."
    if spec["better"] == "lower":
        text += (
            " Lower effects are better. So the table icer, net benefit and the planes count the "
            "effect avoided, which has the opposite sign to that in increments."
        )
    fixed = [each.message for each in stored.result.warnings if each.code == "fixed_control_cost"]
    terms = fixed + [
        f"{level.capitalize()} covariates of {quantity}: {listed(names, 30)}."
        for field, level in (("covariates", "patient"), ("centre_covariates", "centre"))
        for quantity, names in spec[field].items()
        if names
    ]
    if spec["interactions"]:
        terms.append(f"The treatment interacts with {described(spec['interactions'])}.")
    return Methods(
        [text, *[" ".join(terms)] * bool(terms)], _equations(spec, bool(fixed)), priors=_PRIORS
    )


def _equations(spec: dict[str, Any], fixed_cost: bool) -> list[str]:
    hierarchical, cluster = spec["pooling"] == "hierarchical", spec["randomisation"] == "cluster"
    own_intercepts = spec["pooling"] != "pooled" and not cluster
    equations, shared_levels = [], []
    for quantity, y, given in (("effect", "e", ""), ("cost", "c", " | e")):
        family = spec[f"{quantity}_distribution"]
        of_arm = "(j, k)" if spec["pooling"] == "separate" else "(k)"
        shares_level = spec["priors"].get(f"centre_{quantity}") is not None
        shared_levels += [f"u_{y}"] * shares_level
        if quantity == "cost" and fixed_cost:
            predictor = f"intercept{of_arm}"
        elif shares_level:
            predictor = f"intercept + centre(j) + d{of_arm}"
        else:
            predictor = f"intercept{'(j)' * own_intercepts} + d{of_arm}"
        predictor += " + β′x(i)" * bool(spec["covariates"][quantity])
        if spec["centre_covariates"][quantity]:
            predictor += " + γ′z(j)" * (cluster or shares_level) + " + γ(k)′z(j)" * (not cluster)
        predictor += (f" + u_{y}(j)" if cluster else f" + u_{y}(j, k)") * hierarchical
        if quantity == "cost":
            predictor += " + θ (e − E[e])" if family == "normal" else " + log g(e)"
        link = _LINKS.get(family, "log")
        name = family.replace("_", " ").capitalize()
        equations.append(f"{y}{given} ~ {name}, with {link} link and predictor {predictor}")
    if spec["cost_distribution"] != "normal":
        counts = spec["effect_distribution"] in ("poisson", "negative_binomial")
        shape = "1 + θe if θ > 0, and otherwise exp(θe)" if counts else "exp(θe)"
        equations.append(f"g(e) has mean 1, and is in proportion to {shape}")
        equations.append("Any costs of 0 have a probability of their own (a hurdle)")
    if not cluster:
        equations.append("Terms in k are 0 in the control arm")
    if shared_levels:
        equations.append(f"{listed(shared_levels)}: less the mean over a centre's arms")
    if hierarchical:
        equations += ["u_e ~ Normal(0, tau_effect²)", "u_c | u_e ~ Normal(slope × u_e, tau_cost²)"]
    return equations
