"""The names of a valuation's parameters, which are also the columns of its draws."""


def indexed(name: str, *labels: str | None) -> str:
    """`utility[UK, 21232]`, or `utility[21232]` in a survey that names no country."""
    given = [label for label in labels if label is not None]
    return f"{name}[{', '.join(given)}]" if given else name


def decrement(country: str | None, term: str) -> str:
    return indexed("decrement", country, term)


def deviation(state: str) -> str:
    return indexed("deviation", state)


def population_effect(gp: bool, country: str | None, profile: str | None) -> str:
    """The mean of exp(alpha), or of alpha in the additive model."""
    return indexed("multiplier" if gp else "offset", country, profile)


def utility(country: str | None, profile: str | None, state: str) -> str:
    return indexed("utility", country, profile, state)
