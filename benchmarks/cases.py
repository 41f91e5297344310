"""The jobs that are timed, their peers and their targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks import specs
from benchmarks.peers import Problem, problems
from benchmarks.specs import Json

type Targets = dict[int | None, int | None]
"""Each ESS to ask for, if the job samples, and how many times faster than its peer it should be."""

SMALLEST: Targets = {1000: 5, 10_000: 10}
TENFOLD: Targets = {1000: 10, 10_000: 10}
FIFTYFOLD: Targets = {1000: 50, 10_000: 50}
NO_PEER: Targets = {1000: None}
NOT_SAMPLED: Targets = {None: None}


@dataclass(frozen=True)
class Case:
    name: str
    spec: Callable[[int], Json]
    targets: Targets
    peer: Callable[[Json, Json], list[Problem]] = lambda *_: []
    cap: float = 5
    """CPU seconds for one run of a peer."""

    @property
    def kind(self) -> str:
        return self.name.partition(",")[0]


def _network(name: str, model: str, studies: int, treatments: int, cap: float = 5) -> Case:
    spec = partial(specs.network, model, studies, treatments)
    targets = SMALLEST if studies <= 25 else TENFOLD
    return Case(f"{name}, {studies} studies", spec, targets, partial(problems.network, model), cap)


def _multi_outcome(name: str, spec: Callable[[int], Json], targets: Targets) -> Case:
    return Case(f"multi_outcome, {name}", spec, targets, problems.multi_outcome, 12)


def _selection(times: int, targets: Targets) -> Case:
    covariates = [{"column": name} for name in ("duration", "daily_dose", "jadad", "year")]
    spec = partial(specs.model_selection, times, candidates={"covariates": covariates})
    return Case(f"model_selection, {17 * times} studies", spec, targets, problems.model_selection)


def _trial(times: int) -> Case:
    spec, peer = partial(specs.trial, times), partial(problems.trial, lean=times > 1)
    return Case(f"trial_cea, {3061 * times:,} patients", spec, FIFTYFOLD, peer, 25)


def _valuation(times: float) -> Case:
    name = f"valuation, {81_240 * times:,.0f} values, constant SD"
    spec = partial(specs.two_surveys, times, error_sd="constant")
    return Case(name, spec, FIFTYFOLD, problems.valuation, 10 + 35 * times)


def _markov(draws: int) -> Case:
    spec = partial(specs.example, "sick_sicker/decision", draws=draws)
    return Case(f"decision, Markov model, {draws:,} draws", spec, NOT_SAMPLED)


def _psa(draws: int) -> Case:
    return Case(f"decision, psa, {draws:,} draws", partial(specs.psa, draws), NOT_SAMPLED)


_BINOMIAL = "nma-binomial-random"
_USUAL_AND_TEN_TIMES = (
    (
        Case(
            "meta_analysis, smoking",
            partial(specs.example, "smoking/meta_analysis"),
            SMALLEST,
            partial(problems.network, _BINOMIAL),
        ),
        _network("meta_analysis", _BINOMIAL, 240, 20, cap=12),
    ),
    (_selection(1, SMALLEST), _selection(10, TENFOLD)),
    (_trial(1), _trial(10)),
    (
        _multi_outcome("spondylitis", partial(specs.spondylitis, "random"), TENFOLD),
        _multi_outcome("80 trials", partial(specs.instruments, 80, 6), TENFOLD),
    ),
    (_valuation(0.1), _valuation(1)),
    (_markov(10_000), _markov(100_000)),
    (_psa(10_000), _psa(100_000)),
)
USUAL = [usual for usual, _ in _USUAL_AND_TEN_TIMES]
KINDS = [case for pair in _USUAL_AND_TEN_TIMES for case in pair]

_TRIAL_OPTIONS: dict[str, Json] = {
    "pooled": {"pooling": "pooled"},
    "separate": {"pooling": "separate"},
    "15% of effects missing": {"missing": "effect"},
    "15% of ages missing": {"missing": "age"},
    "gamma costs, 20% zero": {"cost_distribution": "gamma"},
    "binary effects": {"effect_distribution": "bernoulli"},
}
_WITHOUT_PEERS = {
    "model_selection, 12 candidates, with baseline risk": partial(specs.model_selection, 1),
    **{
        f"trial_cea, by age, {name}": partial(specs.trial, 1, covariates=["age"], **options)
        for name, options in _TRIAL_OPTIONS.items()
    },
    "multi_outcome, 200 trials, 15 instruments": partial(specs.instruments, 200, 15),
    "valuation, 81,240 values": partial(specs.two_surveys, 1),
    "valuation, 81,240 values, additive": partial(specs.two_surveys, 1, method="additive"),
    "valuation, EQ-5D-5L": partial(specs.survey, "EQ-5D-5L", 1000, 86, 10),
    "valuation, SF-6D": partial(specs.survey, "SF-6D", 611, 249, 6),
    "valuation, 812,400 values": partial(specs.two_surveys, 10),
}
VARIANTS = [
    *(
        _network(f"meta_analysis, {model.removeprefix('nma-').removesuffix('-random')}", model, *n)
        for model in specs.LIKELIHOODS
        for n in ((25, 5), (150, 15))
        if model != _BINOMIAL
    ),
    _multi_outcome("spondylitis, fixed mappings", partial(specs.spondylitis, "fixed"), SMALLEST),
    *(Case(name, spec, NO_PEER) for name, spec in _WITHOUT_PEERS.items()),
]
