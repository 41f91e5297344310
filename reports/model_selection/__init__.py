"""What a `model_selection` shows."""

from reports.kinds import Figure, Presentation
from reports.model_selection import figures
from reports.model_selection.text import answer, leagues, methods

PRESENTATION = Presentation(
    figures=(
        Figure("dic", "Models by DIC", figures.dic, "models"),
        Figure("forest", "Effects in the best models", figures.effects, "effects"),
        Figure("networks", "The network under each grouping", figures.networks, "networks"),
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    tables={
        "single_candidates": "Each candidate alone",
        "combinations": "Combinations of key covariates",
        "effects": "Effects in the best models, on the link scale",
        "models": "Every model",
        "not_fitted": "Models that could not be fitted",
        "networks": "Comparisons under each grouping",
    },
)
