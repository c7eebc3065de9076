"""The rows of the benchmark: what each compares, and its target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from probes import Probes
from sampling import Probe, interleave

OLD, NEW = "1.23", "1.34"
WATCHED = [OLD, "1.25", "1.30", NEW]
FOUR = "1.31..1.34"
MEMORY_LIMIT_MIB = 150
CLUSTER_LIMIT_MIB = 2048
INGRESS = "ingress-nginx"
# Each with the most bare starts that its gate may take.
LARGE = {"argo-cd": 45, "kyverno": 60, "kube-prometheus-stack": 60}
RUNS_OF_A_LARGE_CHART = 3


class NotRun(Exception):
    """The row lacks something that only the user can give."""


@dataclass(frozen=True)
class Line:
    work: str
    measured: str
    baseline: str
    ratio: str
    target: str
    is_met: bool


@dataclass(frozen=True)
class Bench:
    probes: Probes
    runs: int
    charts: Path | None
    released: Path | None
    can_pull: bool

    def chart(self, name: str) -> Path:
        if self.charts is None or not (self.charts / name / "Chart.yaml").is_file():
            raise NotRun(f"it needs `--charts DIR`, with a copy of {name} in it")
        return self.charts / name


def against_bare(bench: Bench, k8s: str, count: int, limit: float) -> list[Line]:
    return [_at_most(bench, bench.probes.small_scenarios(k8s, count), bench.probes.bare_start(k8s), limit)]


def against_kind(bench: Bench, k8s: str, factor: float) -> list[Line]:
    baseline = bench.probes.apply_on_kind(k8s)
    return [_faster(bench, bench.probes.small_scenarios(k8s, 1), baseline, factor)]


def matrix(bench: Bench) -> list[Line]:
    old, new, work = bench.probes.empty_kind(OLD), bench.probes.empty_kind(NEW), bench.probes.whole_matrix()
    interleave(bench.runs, work, old, new)
    total = 7 * (old.seconds + new.seconds)
    baseline = f"{total:.2f} s, empty kind clusters: 7 × {old.seconds:.2f} s ({OLD}) + 7 × {new.seconds:.2f} s ({NEW})"
    peak, limit = work.peak_mib, MEMORY_LIMIT_MIB
    return [
        Line(work.name, _time(work), baseline, f"{total / work.seconds:.2f}× as fast", "faster", work.seconds < total),
        Line(f"{work.name}: peak memory", _memory(work), "", "", f"under {limit} MiB", peak < limit),
    ]


def gate(bench: Bench, hooks: bool) -> list[Line]:
    baseline = bench.probes.helm_on_kind(NEW, bench.chart(INGRESS), hooks, bench.can_pull)
    return [_faster(bench, bench.probes.gate(NEW, bench.chart(INGRESS)), baseline, 4)]


def against_the_release(bench: Bench) -> list[Line]:
    if bench.released is None:
        raise NotRun("it needs `--released PATH`, a binary of 0.1.0")
    baseline = bench.probes.released_gate(bench.released, NEW, bench.chart(INGRESS))
    return [_at_most(bench, bench.probes.gate(NEW, bench.chart(INGRESS)), baseline, 0.5)]


def large_chart(bench: Bench, name: str) -> list[Line]:
    work, limit = bench.probes.gate(NEW, bench.chart(name)), CLUSTER_LIMIT_MIB
    fewer_runs = replace(bench, runs=min(bench.runs, RUNS_OF_A_LARGE_CHART))
    time = _at_most(fewer_runs, work, bench.probes.bare_start(NEW), LARGE[name])
    peak = work.cluster_mib
    return [time, Line(f"{work.name}: one cluster", f"{peak:.0f} MiB", "", "", f"at most {limit} MiB", 0 < peak <= limit)]


def answer(bench: Bench, probe: Callable[[Probes, str, Path], Probe], name: str, limit: float) -> list[Line]:
    return [_at_most(bench, probe(bench.probes, NEW, bench.chart(name)), bench.probes.bare_start(NEW), limit)]


def quick(probes: Probes, k8s: str, chart: Path) -> Probe:
    return probes.gate(k8s, chart, "--quick")


def four_versions(bench: Bench) -> list[Line]:
    four, one = (bench.probes.gate(k8s, bench.chart(INGRESS)) for k8s in (FOUR, NEW))
    return [_at_most(bench, four, one, 2.5)]


def twenty_charts(bench: Bench) -> list[Line]:
    return [_at_most(bench, bench.probes.small_charts(NEW, 20), bench.probes.small_charts(NEW, 1), 6)]


def watch(bench: Bench) -> list[Line]:
    return [_at_most(bench, bench.probes.rerun(WATCHED), bench.probes.bare_start(NEW), 0.25)]


def ten_times(bench: Bench, sized: Callable[[Probes, str, int], Probe], usual_size: int) -> list[Line]:
    usual, large = (sized(bench.probes, NEW, size) for size in (usual_size, 10 * usual_size))
    time = _at_most(bench, large, usual, 11)
    ratio, baseline = large.peak_mib / usual.peak_mib, f"{_memory(usual)}, {usual.name}"
    return [
        time,
        Line(f"{large.name}: peak memory", _memory(large), baseline, f"{ratio:.2f}×", time.target, ratio <= 11),
    ]


ROWS: dict[str, Callable[[Bench], list[Line]]] = {
    f"small-{OLD}": partial(against_bare, k8s=OLD, count=1, limit=1.2),
    f"small-{NEW}": partial(against_bare, k8s=NEW, count=1, limit=1.2),
    f"kind-{OLD}": partial(against_kind, k8s=OLD, factor=7),
    f"thirty-{OLD}": partial(against_bare, k8s=OLD, count=30, limit=2),
    f"thirty-{NEW}": partial(against_bare, k8s=NEW, count=30, limit=2),
    "matrix": matrix,
    "gate-hooks": partial(gate, hooks=True),
    "gate-no-hooks": partial(gate, hooks=False),
    "gate-released": against_the_release,
    **{f"large-{name}": partial(large_chart, name=name) for name in LARGE},
    "quick": partial(answer, probe=quick, name=INGRESS, limit=4),
    **{f"error-{name}": partial(answer, probe=Probes.first_error, name=name, limit=3) for name in (INGRESS, *LARGE)},
    "typo": partial(answer, probe=Probes.typo, name=INGRESS, limit=0.5),
    "remembered": partial(answer, probe=Probes.remembered_gate, name=INGRESS, limit=0.25),
    "versions": four_versions,
    "charts": twenty_charts,
    "watch": watch,
    "objects": partial(ten_times, sized=Probes.objects, usual_size=30),
    "scenarios": partial(ten_times, sized=Probes.small_scenarios, usual_size=30),
    "switches": partial(ten_times, sized=Probes.switches, usual_size=50),
    "values": partial(ten_times, sized=Probes.values, usual_size=200),
}


def _at_most(bench: Bench, work: Probe, baseline: Probe, limit: float) -> Line:
    interleave(bench.runs, work, baseline)
    ratio = work.seconds / baseline.seconds
    return _line(work, baseline, f"{ratio:.2f}×", f"at most {limit}×", ratio <= limit)


def _faster(bench: Bench, work: Probe, baseline: Probe, factor: float) -> Line:
    interleave(bench.runs, work, baseline)
    ratio = baseline.seconds / work.seconds
    return _line(work, baseline, f"{ratio:.2f}× as fast", f"at least {factor}× as fast", ratio >= factor)


def _line(work: Probe, baseline: Probe, ratio: str, target: str, is_met: bool) -> Line:
    return Line(work.name, _time(work), f"{_time(baseline)}, {baseline.name}", ratio, target, is_met)


def _time(probe: Probe) -> str:
    return f"{probe.seconds:.2f} s"


def _memory(probe: Probe) -> str:
    return f"{probe.peak_mib:.0f} MiB"
