"""A decision's answer in words, and its league table."""

from reports.decision.models import base_subgroups
from reports.decision.research import valued_threshold
from reports.decision.strategies import choice_of
from reports.economics import Units, net_benefit_league, thresholds
from reports.grids import Grid
from reports.kinds import Answer
from reports.stored import Stored, distinct, grouped
from reports.wording import listed, number, percent
from schemas.changes import best_strategies

_MAX_STUDIES = 3


def answer(stored: Stored) -> Answer:
    units, threshold = Units.of(stored), thresholds(stored).chosen
    ceac, (evpi,) = choice_of(stored).at([threshold])
    chance = {row["strategy"]: row["probability"] for row in ceac}
    best = [row["strategy"] for row in ceac if row["optimal"]]
    likeliest = max(chance, key=lambda name: chance[name])
    first = f"At {units.per_effect(threshold)}, "
    if len(best) > 1:
        first += f"{listed(best)} tie for the highest expected net benefit."
    else:
        first += (
            f"{best[0]} has the highest expected net benefit, and its probability of being "
            f"cost-effective is {percent(chance[best[0]])}."
        )
        if chance[likeliest] > chance[best[0]]:
            first += f" {likeliest} is more often the best ({percent(chance[likeliest])})."
    rows = [
        [
            row["strategy"],
            *(number(row[column], 4) for column in ("cost", "effect")),
            row["status"].replace("_", " ") if row["status"] != "frontier" else number(row["icer"]),
            number(threshold * row["effect"] - row["cost"], 4),
            f"{chance[row['strategy']]:.3f}",
        ]
        for row in stored.rows("strategies")
    ]
    header = ["Strategy", units.costs("Cost"), units.effects("Effect"), "ICER", "Net benefit"]
    grid = Grid(
        f"Expected outcomes a person, at {units.per_effect(threshold)}",
        [*header, "Probability cost-effective"],
        rows,
        strong={(at, c) for at, row in enumerate(rows) if row[0] in best for c in range(6)},
    )
    sentences = [first, _ranges(stored, units), _research(stored, units, evpi["evpi"])]
    return Answer([*sentences, *_variations(stored, units)], [grid])


def _ranges(stored: Stored, units: Units) -> str:
    cheapest, *others = stored.rows("strategies", status="frontier")
    steps = [row for row in others if row["icer"] is not None]
    if not steps:
        names = [row["strategy"] for row in (cheapest, *others)]
        return f"No threshold makes another strategy better than {listed(names)}."
    later = listed(f"{row['strategy']} from {units.money(row['icer'])}" for row in steps)
    return f"{cheapest['strategy']} is optimal at the lowest thresholds, then {later}."


def _research(stored: Stored, units: Units, evpi: float) -> str:
    threshold = valued_threshold(stored)
    own = threshold == thresholds(stored).chosen
    text = f"Removing all uncertainty is worth {units.money(evpi)} a person"
    population = stored.rows("evpi", threshold=threshold)[0]["population_evpi"]
    text += f", or {units.money(population)} for the population." if own and population else "."
    more = []
    if groups := [row for row in stored.rows("evppi", threshold=threshold) if row["evppi"]]:
        top = max(groups, key=lambda row: row["evppi"])
        more.append(
            f"Of the parameters valued, “{top['group']}” is worth most "
            f"({units.money(top['evppi'])} a person)."
        )
    designs = sorted(stored.rows("designs", threshold=threshold), key=lambda row: -row["enbs"])
    for row in designs[:_MAX_STUDIES]:
        edge = ", the edge of the sizes tried" if row["at_edge"] else ""
        more.append(
            f"The study “{row['study']}” does best with about {row['n']:,} patients an arm{edge}, "
            f"for an expected net benefit of {units.money(row['enbs'])}."
            if row["worthwhile"]
            else f"The study “{row['study']}” is not worth its cost at any size tried."
        )
    if rest := [f"“{row['study']}”" for row in designs[_MAX_STUDIES:]]:
        more.append(f"The tables have those worth less: {listed(rest)}.")
    if more and not own:
        more.insert(0, f"Research was valued at {units.per_effect(threshold)}.")
    return " ".join([text, *more])


def _variations(stored: Stored, units: Units) -> list[str]:
    """Where no strategy that is optimal overall is so, even in a tie."""
    threshold, said = valued_threshold(stored), []
    best = distinct(stored.rows("ceac", threshold=threshold, optimal=True), "strategy")
    at = f"At {units.per_effect(threshold)}, the optimal strategy"
    scenarios = stored.rows("scenarios", threshold=threshold)
    for column, cases in (("subgroup", base_subgroups(stored)), ("scenario", scenarios)):
        outcomes = grouped(stored.rows(f"{column}_strategies"), "scenario", "subgroup")
        changed = [
            f"“{case[column]}” ({case['optimal']})"
            for case in cases
            if set(best).isdisjoint(
                best_strategies(outcomes[case.get("scenario"), case.get("subgroup")], threshold)
            )
        ]
        if changed:
            said.append(
                f"{at} differs in the {column}{'s' * (len(changed) > 1)} {listed(changed)}."
            )
        elif cases:
            said.append(f"{at} is the same in every {column}.")
    return said


def leagues(stored: Stored) -> list[Grid]:
    return net_benefit_league(stored, choice_of(stored))
