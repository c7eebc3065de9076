"""Runs the whole matrix many times, the last few with every core busy, and then four times at once on one cache.

It stops at the first run that fails or changes a snapshot.
Exit codes: 0 all passed, 1 not, 2 bad usage, 130 interrupted.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import hardware
import tool
from commands import DEADLINE, Argv, Failure, clean_up_on_signals, started

# It ends with its parent, even one that was killed.
SPIN = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"


def zero_or_more(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("cannot be negative")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    tool.add_binary_option(parser)
    parser.add_argument("--runs", type=zero_or_more, default=20, metavar="N", help="runs in a row (default: 20)")
    parser.add_argument("--busy", type=zero_or_more, default=5, metavar="N", help="the last N are busy (default: 5)")
    parser.add_argument("--at-once", type=zero_or_more, default=4, metavar="N", help="then N runs at once (default: 4)")
    parser.add_argument("--k8s", metavar="VERSIONS", help="only these versions")
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="only the scenarios whose names contain one")
    options = parser.parse_intermixed_args()
    if not options.runs and not options.at_once:
        parser.error("--runs 0 and --at-once 0 leave nothing to run")
    return options


@contextmanager
def busy_cores(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(started([sys.executable, "-c", SPIN], subprocess.DEVNULL, subprocess.DEVNULL))
        yield


def snapshots() -> dict[Path, bytes]:
    """Without the pending ones: a run that writes one fails anyway, and a run that passes may remove an old one."""
    return {path: path.read_bytes() for path in (tool.ROOT / "snapshots").rglob("*.snap")}


def run_together(argv: Argv, count: int) -> None:
    """Fails with the whole output of each run that does."""
    failures = []
    with ExitStack() as stack:
        logs = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
        children = [stack.enter_context(started(argv, log, log, tool.ROOT)) for log in logs]
        deadline = time.monotonic() + count * DEADLINE
        for child, log in zip(children, logs, strict=True):
            try:
                code = child.wait(deadline - time.monotonic())
                end = f"exited with {code}" if code else ""
            except subprocess.TimeoutExpired:
                end = "did not end in time"
            if end:
                log.seek(0)
                failures.append(f"{log.read().decode(errors='replace')}\nkubecompat {end}")
    if failures:
        raise Failure("\n\n".join(failures))


def main() -> None:
    options = parse()
    clean_up_on_signals()
    versions = ["--k8s", options.k8s] if options.k8s else []
    argv: Argv = [tool.obtain(options.binary).binary, "run", "--fail-on-skip", *versions, "--", *options.filters]
    recorded = snapshots()

    def stage(name: str, at_once: int, is_busy: bool) -> None:
        print(f"{name}{', every core busy' * is_busy}: ", end="", flush=True)
        start = time.monotonic()
        with busy_cores(hardware.cores() * is_busy):
            run_together(argv, at_once)
        if changed := {str(path) for path, _ in recorded.items() ^ snapshots().items()}:
            raise Failure("\n".join(["these snapshots changed:", *sorted(changed)]))
        print(f"passed in {time.monotonic() - start:.1f} s", flush=True)

    print(hardware.describe())
    for run in range(1, options.runs + 1):
        stage(f"run {run} of {options.runs}", 1, is_busy=run > options.runs - options.busy)
    if options.at_once:
        stage(f"{options.at_once} runs at once", options.at_once, is_busy=False)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        print("FAILED", flush=True)
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
