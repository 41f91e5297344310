"""What a `valuation` shows."""

from reports.chains import TRACE
from reports.kinds import Figure, Presentation
from reports.valuation import checks, figures
from reports.valuation.text import answer, leagues, methods

PRESENTATION = Presentation(
    figures=(
        Figure("value_set", "Value sets", figures.value_set, "utilities"),
        Figure("differences", "Differences between countries", figures.differences, "differences"),
        Figure("countries", "Country against country", figures.countries, "differences"),
        Figure("decrements", "Decrements from full health", figures.decrements),
        Figure("covariates", "Effects of covariates", figures.covariates, figures.has_covariates),
        Figure("profiles", "The worst state, by profile", figures.profiles, "profiles"),
        Figure("observed_predicted", "Observed against predicted", checks.agreement, "fitted"),
        Figure("holdout", "Held-out states", checks.holdout, "holdout"),
        Figure("residuals", "Standardised residuals", checks.residuals, "residual_histogram"),
        TRACE,
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    tables={
        "utilities": "Population mean utilities",
        "differences": "Differences from the reference country",
        "profiles": "Utilities by profile",
        "accuracy": "Accuracy of the predicted means",
        "fitted": "Valued states",
        "holdout": "Held-out states",
        "illogical_pairs": "Pairs of states in an illogical order",
        "residuals": "",  # Single respondents' answers have no place in a report that is passed on.
    },
)
