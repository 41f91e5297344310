"""What a `trial_cea` shows."""

from functools import partial

from reports.chains import TRACE
from reports.economics import thresholds
from reports.kinds import Figure, Presentation
from reports.trial_cea import figures, places
from reports.trial_cea.answer import answer, leagues
from reports.trial_cea.methods import methods

PRESENTATION = Presentation(
    figures=(
        Figure("ceac", "Cost-effectiveness acceptability curves", figures.ceac, "ceac", True),
        Figure("plane", "Cost-effectiveness plane", figures.plane, "ceac", True),
        Figure("forest_cost", "Differences in cost", partial(figures.differences, "cost")),
        Figure("forest_effect", "Differences in effect", partial(figures.differences, "effect")),
        Figure("centre_planes", "Planes by centre or subgroup", places.planes, places.local, True),
        Figure("centre_ceacs", "Acceptability by centre or subgroup", places.ceacs, places.local),
        Figure("net_benefit", "Incremental net benefit", figures.net_benefit, "ceac", True),
        Figure("evpi", "Expected value of perfect information", figures.evpi, "evpi", True),
        TRACE,
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    thresholds=thresholds,
    tables={
        "increments": "Differences from control",
        "icer": "Incremental cost-effectiveness (a positive effect is a benefit)",
        "shrinkage": "Each centre's own difference, and its shrunken one",
        "net_benefit": "Incremental net benefit",
        "ceac": "Acceptability",
        "evpi": "Expected value of perfect information",
        "fit": "Model fit",
    },
)
