"""What a `multi_outcome` synthesis shows."""

from reports.chains import TRACE
from reports.kinds import Figure, Presentation
from reports.multi_outcome import figures
from reports.multi_outcome.text import answer, leagues, methods

PRESENTATION = Presentation(
    figures=(
        Figure("forest", "Effects on each instrument", figures.effects, "effects"),
        Figure("mappings", "Mappings between instruments", figures.mappings, "mappings"),
        Figure("residuals", "Residuals by instrument", figures.residuals, "residuals"),
        Figure("studies", "Observed and fitted effects", figures.studies, "residuals"),
        Figure("network", "Network of instruments", figures.instruments, "mappings"),
        TRACE,
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    tables={
        "effects": "Effects on each instrument",
        "predictive": "Effects in a new study",
        "contrasts": "All comparisons",
        "mappings": "Mappings",
        "heterogeneity": "Between-study SD on each instrument",
        "fit": "Model fit",
        "deviance": "Residual deviance by study",
        "sensitivity": "Sensitivity to the correlations",
        "sensitivity_fit": "Fit under other correlations",
    },
)
