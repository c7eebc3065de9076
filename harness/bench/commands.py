"""Runs a command to its end, timing it and noting its peak memory."""

import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import memory

Argv = Sequence[str | Path]

DEADLINE = 3600.0
POLL = 0.02


class Failure(Exception):
    """Something that was to be measured or checked did not work."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mib: float = 0.0
    # Of the cluster that took the most, with its Helms.
    cluster_mib: float = 0.0


@dataclass(frozen=True)
class Finished:
    sample: Sample
    stdout: str
    stderr: str


def environment() -> dict[str, str]:
    """Ours, without the settings that would change which jobs run or let them record snapshots."""
    kept = ("KUBECOMPAT_CACHE", "KUBECOMPAT_SOURCE")
    inherited = {name: value for name, value in os.environ.items() if name in kept or not name.startswith("KUBECOMPAT_")}
    return inherited | {"KUBECOMPAT_CRDS": os.environ.get("KUBECOMPAT_CRDS", "off"), "KUBECOMPAT_NO_CACHE": "1"}


def clean_up_on_signals() -> None:
    """Makes SIGTERM and SIGHUP unwind as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def last_lines(text: str) -> str:
    return "\n".join(text.strip().splitlines()[-40:])


@contextmanager
def started(
    argv: Argv,
    stdout: IO[bytes] | int,
    stderr: IO[bytes] | int,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """A child that does not outlive the block."""
    env = environment() if env is None else env
    try:
        child = subprocess.Popen(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
    except OSError as error:
        raise Failure(f"cannot start {argv[0]}: {error}") from error
    with child:
        try:
            yield child
        finally:
            child.terminate()
            try:
                child.wait(30)
            except subprocess.TimeoutExpired:
                child.kill()


def run(
    argv: Argv,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    good: Collection[int] = (0,),
    weighs_clusters: bool = False,
) -> Finished:
    """Raises `Failure`, with the end of the output, unless the exit code is among `good`."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.monotonic()
        with started(argv, out, err, folder, env) as child:
            peak, cluster = _follow(child.pid, start + DEADLINE, weighs_clusters)
            seconds = time.monotonic() - start
            code = child.poll()
        stdout, stderr = _read(out), _read(err)
    if code not in good:
        end = f"did not end within {DEADLINE:.0f} s" if code is None else f"exited with {code}"
        raise Failure(f"`{shlex.join(map(str, argv))}` {end}\n{last_lines(stderr)}\n{last_lines(stdout)}".strip())
    return Finished(Sample(seconds, peak, cluster), stdout, stderr)


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _follow(pid: int, deadline: float, weighs_clusters: bool) -> tuple[float, float]:
    """Waits for the process, and gives its last VmHWM and its largest cluster. `wait4` would mix the two."""
    peak = cluster = weighed = 0.0
    ended = os.pidfd_open(pid)
    try:
        while time.monotonic() < deadline:
            if found := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes()):
                peak = int(found[1]) / 1024
            if weighs_clusters and time.monotonic() - weighed >= 1:
                cluster, weighed = max(cluster, memory.largest_cluster(pid)), time.monotonic()
            if select.select([ended], [], [], POLL)[0]:
                break
    finally:
        os.close(ended)
    return peak, cluster
