"""A valuation, in words."""

from reports.grids import MAX_ROWS, Grid
from reports.kinds import Answer, Methods
from reports.stored import Stored, evenly
from reports.valuation.checks import METHODS
from reports.valuation.figures import MAX_COUNTRIES, SURVEY, country_names, valued_states
from reports.wording import counted, described, interval, listed, number, part_shown
from schemas.results import Row

_HEADLINE_STATES = 8
_PRIORS = {
    "decrement": "Each term, averaged over countries; a slope counts at its worst level",
    "country_shift": "The difference between two countries in each such term",
    "bend": "Each term that bends the linear trend, averaged over countries",
    "bend_shift": "The difference between two countries in each bend",
    "country_effect": "The difference between two countries in α",
    "covariate": "The change in α for one SD of a covariate; twice as wide between categories",
    "sigma": "The errors' SD σ",
    "tau": "The respondents' SD τ",
    "sigma_gp": "The SD of the Gaussian process",
    "kappa": "The power κ",
    "comparator": "The other method, fitted to predict held-out states",
}


def _utility(row: Row) -> str:
    return interval(row["mean"], row["lower"], row["upper"], decimals=3)


def _utilities(stored: Stored, title: str, most: int) -> Grid:
    valued, countries = valued_states(stored), country_names(stored)[:MAX_COUNTRIES]
    states = dict.fromkeys(valued[at]["state"] for at in [*evenly(len(valued), most - 1), -1])
    found = {(row["country"], row["state"]): row for row in stored.rows("utilities")}
    rows = [[state, *(_utility(found[each, state]) for each in countries)] for state in states]
    note = "Means and 95% credible intervals."
    note += part_shown(len(rows), len(valued), "states surveyed")
    note += part_shown(len(countries), len(country_names(stored)), "countries")
    return Grid(title, ["State", *(name or "Utility" for name in countries)], rows, note=note)


def answer(stored: Stored) -> Answer:
    countries = country_names(stored)
    own = stored.rows("utilities", country=countries[0])
    state = min(own, key=lambda row: (row["decided_by_prior"], row["mean"]))["state"]
    worst = [
        _utility(row) + f" in {row['country']}" * bool(row["country"])
        for row in stored.rows("utilities", state=state)
    ]
    valuations = sum(row["n"] for row in stored.rows("residual_histogram"))
    where = listed(name or SURVEY.lower() for name in countries)
    sentences = [
        f"From {valuations:,} valuations, {counted(len(own), 'state')} are valued for {where}. The "
        f"lowest, {state}, has a mean utility of {listed(worst)}."
    ]
    if unknown := sum(row["decided_by_prior"] for row in own):
        sentences.append(f"That leaves out {unknown:,} whose utilities the prior decides.")
    errors = [
        f"{number(row['rmse'], 2)} for {row['scope'].replace('holdout', 'held-out')} states by the "
        f"{METHODS[row['method']].replace('Add', 'add')}"
        for row in stored.rows("accuracy")
    ]
    sentences.append(f"Against observed means, the root mean square error is {listed(errors)}.")
    return Answer(
        sentences, [_utilities(stored, "Utilities, from mild to severe", _HEADLINE_STATES)]
    )


def leagues(stored: Stored) -> list[Grid]:
    return [_utilities(stored, "The states in the survey, from the best down", 2 * MAX_ROWS)]


def methods(stored: Stored) -> Methods:
    spec = stored.spec
    covariates = [
        each["column"]
        + f"^{each['power']}" * (each["power"] > 1)
        + " (by country)" * each["by_country"]
        for each in spec["covariates"]
    ]
    text = (
        f"The {METHODS[spec['method']].replace('Add', 'add')} after Kharroubi, O'Hagan and Brazier "
        f"was fitted to the value y that respondent j of country c gave state x of "
        f"{described(spec['system'])}. "
        + (f"The centred covariates t are {listed(covariates, 100)}. " if covariates else "")
        + "Respondents' effects α were integrated out. Utilities are population means, averaged "
        "over each country's respondents, and full health is exactly 1."
    )
    if spec["holdout"]:
        text += f" These states were left out of the fit: {listed(spec['holdout'], 100)}."
    respondents = "α(j) ~ Normal(t(j)′θ, τ²)"
    if spec["method"] == "additive":
        tariff = "constant(c) − Σ decrement(c, dimension, level)" + " − n3(c)" * bool(spec["n3"])
        return Methods(
            [text],
            [f"y = 1 − {tariff} + α(j) + ε", respondents, "ε ~ Normal(0, σ²)"],
            priors=_PRIORS,
        )
    varies = spec["error_sd"] == "by_respondent"
    bends = " − Σ bend(c, m, x(m)) − n3(c)" * (spec["trend"] == "bent")
    equations = [
        "y = 1 − exp(α(j)) (1 − u(c, x)) + ε",
        f"{respondents}, where t includes the country",
        f"u(c, x) = 1 − constant(c) − Σ decrement(c, m) (x(m) − 1){bends} + d(x)",
        "d ~ Gaussian process with SD sigma_gp and correlation exp(−Σ b(m) (x(m) − x′(m))²)",
        f"b = {', '.join(number(each, 4) for each in spec['roughness'])}",
        "ε ~ Normal(0, σ² exp(2κ (α(j) − t(j)′θ)))" if varies else "ε ~ Normal(0, σ²)",
    ]
    return Methods([text], equations, priors=_PRIORS)
