"""Gates a chart, and prints the time that it took and the peak memory of each program.

Exit codes: 0 measured, 1 a server went above the bound or a gate gave no verdict, 2 bad usage, 130 interrupted.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import hardware
import tool
from commands import Failure, clean_up_on_signals, last_lines, started

BOUND_MIB = 1536
SERVERS = ("etcd", "kube-apiserver", "kube-controller", "kube-scheduler")


@dataclass(frozen=True)
class Usage:
    seconds: float
    processor_seconds: float
    peak_mib: dict[str, int]

    def __str__(self) -> str:
        peaks = ", ".join(f"{name} {mib}" for name, mib in sorted(self.peak_mib.items(), key=lambda peak: -peak[1]))
        return f"{self.seconds:.0f} s, {self.processor_seconds:.0f} s of processor time; MiB: {peaks}"


def peaks_below(pid: int) -> Iterator[tuple[str, int]]:
    """The name and VmHWM of a process and of each descendant that is still there."""
    with suppress(OSError):
        if found := re.search(r"Name:\s*(\S+).*VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.DOTALL):
            yield found[1], int(found[2]) // 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from peaks_below(int(child))


def measure(binary: Path, chart: Path, k8s: str) -> Usage:
    peaks: dict[str, int] = {}
    start = time.monotonic()
    argv = [str(binary), "gate", str(chart), "--k8s", k8s, "-j", "1"]
    with tempfile.TemporaryFile() as log, started(argv, log, subprocess.STDOUT, chart.parent) as child:
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            for name, mib in peaks_below(child.pid):
                peaks[name] = max(peaks.get(name, 0), mib)
            time.sleep(0.5)
        _, status, usage = ended
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            log.seek(0)
            raise Failure(f"{binary} gave no verdict\n{last_lines(log.read().decode(errors='replace'))}")
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tool.add_binary_option(parser)
    parser.add_argument("--baseline", type=Path, metavar="PATH", help="another kubecompat, to run at the same time")
    parser.add_argument("--k8s", default="1.34", metavar="VERSION", help="default: 1.34")
    parser.add_argument("chart", type=Path, help="a chart with its dependencies vendored")
    options = parser.parse_args()
    clean_up_on_signals()
    binaries = [tool.obtain(options.binary).binary, *([options.baseline.resolve()] if options.baseline else [])]

    print(hardware.describe(), flush=True)
    with ThreadPoolExecutor() as threads:
        ours, *baselines = threads.map(lambda binary: measure(binary, options.chart.resolve(), options.k8s), binaries)
    print(f"{options.chart.name}: {ours}")
    for baseline in baselines:
        print(f"baseline: {baseline}")
        print(f"processor time: {ours.processor_seconds / baseline.processor_seconds:.2f}x the baseline's")
    if unseen := [name for name in SERVERS if name not in ours.peak_mib]:
        raise Failure(f"never seen running: {', '.join(unseen)}")
    if above := [name for name in SERVERS if ours.peak_mib[name] > BOUND_MIB]:
        raise Failure(f"above {BOUND_MIB} MiB: {', '.join(above)}")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
