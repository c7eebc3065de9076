"""The rows of the benchmark: what each compares, and its target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from probes import Probes
from sampling import Probe, interleave

OLD, NEW = "1.23", "1.34"
WATCHED = [OLD, "1.25", "1.30", NEW]
MEMORY_LIMIT_MIB = 150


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
    chart: Path | None
    can_pull: bool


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
    if bench.chart is None:
        raise NotRun("it needs `--chart PATH`, a copy of the ingress-nginx chart")
    baseline = bench.probes.helm_on_kind(NEW, bench.chart, hooks, bench.can_pull)
    return [_faster(bench, bench.probes.gate(NEW, bench.chart), baseline, 4)]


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
    f"kind-{NEW}": partial(against_kind, k8s=NEW, factor=4.5),
    f"thirty-{OLD}": partial(against_bare, k8s=OLD, count=30, limit=2),
    f"thirty-{NEW}": partial(against_bare, k8s=NEW, count=30, limit=2),
    "matrix": matrix,
    "gate-hooks": partial(gate, hooks=True),
    "gate-no-hooks": partial(gate, hooks=False),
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
