"""What a `meta_analysis` shows."""

from reports.chains import TRACE
from reports.kinds import Figure, Presentation
from reports.meta_analysis import checks, effects, ranks, regression
from reports.meta_analysis.answer import answer, leagues
from reports.meta_analysis.methods import methods
from reports.meta_analysis.scale import compares, has_spreads

PRESENTATION = Presentation(
    figures=(
        Figure("forest", "Pooled effects", effects.pooled, "effects"),
        Figure("network", "Network of evidence", effects.evidence, compares),
        Figure("studies", "Effects in each study", effects.by_study, "studies"),
        Figure("rankogram", "Rank probabilities", ranks.rankogram, "ranks"),
        Figure("sucra", "Surface under the cumulative ranking curve", ranks.sucra, "ranks"),
        Figure("regression", "Meta-regression", regression.regression, regression.covariates),
        Figure("absolute", "Absolute outcomes", effects.absolute, "absolute"),
        Figure("heterogeneity", "Posterior of the SDs and slopes", checks.spreads, has_spreads),
        Figure("deviance", "Residual deviance", checks.deviance, "deviance"),
        Figure("leverage", "Leverage against residual", checks.leverage, "deviance"),
        Figure(
            "node_splits", "Direct against indirect evidence", checks.node_splits, "node_splits"
        ),
        Figure("leave_one_out", "Leaving one study out", checks.leave_one_out, "leave_one_out"),
        TRACE,
    ),
    answer=answer,
    methods=methods,
    leagues=leagues,
    tables={
        "effects": "Effects against the reference, on the link scale",
        "predictions": "Effects at given covariate values",
        "absolute": "Absolute outcomes",
        "ranks": "Ranks",
        "fit": "Model fit",
        "contrasts": "All comparisons",
        "node_splits": "Node splits",
        "studies": "Observed and shrunken effects in each study",
        "leave_one_out": "Leaving one study out",
        "deviance": "Residual deviance",
    },
)
