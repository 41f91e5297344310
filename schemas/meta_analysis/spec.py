"""The `meta_analysis` job."""

from dataclasses import dataclass
from typing import Literal

from schemas.base import Checked, FindJob, Spec
from schemas.faults import Faults
from schemas.frame import read_table
from schemas.meta_analysis.arms import read_network
from schemas.meta_analysis.network import Network
from schemas.meta_analysis.priors import DEFAULT_TAU, VAGUE_SD, Priors
from schemas.results import Ints, Notice
from schemas.tables import Table


@dataclass(frozen=True)
class Evidence:
    """A network, and which of its contrasts can be relied on."""

    network: Network
    data_blocks: Ints
    """See `Network.blocks`."""
    informed_blocks: Ints
    """The same, once the user's informative priors count as well."""

    def _apart(self, blocks: Ints, treatment: str, versus: str) -> bool:
        position = self.network.treatments.index
        return bool(blocks[position(treatment)] != blocks[position(versus)])

    def decided_by_prior(self, treatment: str, versus: str) -> bool:
        return self._apart(self.data_blocks, treatment, versus)

    def why_unusable(self, treatment: str, versus: str) -> str | None:
        """The refusal for a contrast that only a vague prior decides, else None."""
        if not self._apart(self.informed_blocks, treatment, versus):
            return None
        return (
            f"The data do not bound the effect of {treatment!r} against {versus!r} (arms with no "
            "events, or only events), so a vague prior would decide it. Give it a prior with an "
            f"sd below {VAGUE_SD:g} in priors.treatments or priors.effect, or leave it out."
        )

    def outside(self, blocks: Ints) -> tuple[list[str], str]:
        """The treatments outside the largest block, and one treatment inside it."""
        treatments = self.network.treatments
        labels = blocks[: len(treatments)].tolist()
        main = max(labels, key=lambda label: (labels.count(label), (blocks == label).sum()))
        apart = [name for name, label in zip(treatments, labels, strict=True) if label != main]
        return apart, treatments[labels.index(main)]


class MetaAnalysisSpec(Spec):
    """A pairwise or network meta-analysis of trial arms."""

    kind: Literal["meta_analysis"]
    data: Table
    """One row an arm: study, treatment, events, n."""
    columns: dict[Literal["study", "treatment", "events", "n"], str] = {}
    """The table's own header for each role, where it differs."""
    likelihood: Literal["binomial"] = "binomial"
    link: Literal["logit"] = "logit"
    effects: Literal["fixed", "random"] = "random"
    reference: str | None = None
    """By default the treatment with most arms."""
    better: Literal["higher", "lower"] | None = None
    """Whether more or fewer events are good. Ranks come only with it."""
    priors: Priors = Priors()
    consistency: Literal["assume"] = "assume"

    def check(self, find_job: FindJob) -> "Checked[MetaAnalysisSpec, Evidence]":
        faults = Faults()
        if self.effects == "fixed" and self.priors.tau is not None:
            faults.add(("priors", "tau"), "Fixed effects have no tau. Remove one or the other.")
        frame = read_table(self.data, ("data",), faults)
        columns = {str(role): header for role, header in self.columns.items()}
        network = None if frame is None else read_network(frame, columns, self.reference)
        evidence = None if network is None else self._weigh(network, faults)
        faults.raise_if_any()
        assert evidence is not None
        network = evidence.network

        tau = (self.priors.tau or DEFAULT_TAU) if self.effects == "random" else None
        priors = self.priors.model_copy(update={"tau": tau})
        spec = self.model_copy(update={"reference": network.treatments[0], "priors": priors})
        read = {
            "studies": len(network.studies),
            "arms": len(network.n),
            "patients": int(network.n.sum()),
            "events": int(network.events.sum()),
            "treatments": list(network.treatments),
            "reference": spec.reference,
            "priors": priors.model_dump(exclude_none=True),
        }
        return Checked(spec, evidence, read, _warnings(evidence))

    def _weigh(self, network: Network, faults: Faults) -> Evidence:
        others = network.treatments[1:]
        for name in sorted(self.priors.treatments.keys() - others):
            faults.add(
                ("priors", "treatments", name),
                f"A prior is for an effect against the reference, {network.treatments[0]!r}, so "
                f"it must name one of {list(others)}.",
            )
        informed = [
            position
            for position, name in enumerate(others, 1)
            if self.priors.treatments.get(name, self.priors.effect).sd < VAGUE_SD
        ]
        blocks = network.blocks()
        evidence = Evidence(network, blocks, network.blocks(informed) if informed else blocks)
        if self.better is not None:
            apart, anchor = evidence.outside(evidence.informed_blocks)
            for name in apart:
                reason = evidence.why_unusable(name, anchor)
                faults.add(("better",), f"The treatments cannot be ranked. {reason}")
        return evidence


def _warnings(evidence: Evidence) -> list[Notice]:
    apart, anchor = evidence.outside(evidence.data_blocks)
    return [
        Notice(
            code="effect_decided_by_prior",
            message=(
                f"The prior, not the data, decides the size of the effect of {name!r} against "
                f"{anchor!r}: the arms that link them have no events, or only events."
            ),
        )
        for name in apart
    ]
