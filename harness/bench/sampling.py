"""Takes samples in turns, and keeps them for the rows that share them."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from commands import Sample


@dataclass
class Probe:
    """One thing that is timed."""

    name: str
    take: Callable[[], Sample]
    samples: list[Sample] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return max(sample.peak_mib for sample in self.samples)

    @property
    def cluster_mib(self) -> float:
        return max(sample.cluster_mib for sample in self.samples)


def interleave(runs: int, *probes: Probe) -> None:
    """Brings each probe up to `runs` samples, in turns, so that a drift in the machine's speed meets all alike."""
    for run in range(1, runs + 1):
        for probe in probes:
            if len(probe.samples) < run:
                probe.samples.append(probe.take())
                print(f"  {probe.name}, {run} of {runs}: {probe.samples[-1].seconds:.2f} s", file=sys.stderr)
