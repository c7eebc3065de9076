"""Times one rerun under `--watch`."""

import json
import os
import random
import select
import subprocess
import tempfile
import time
from pathlib import Path

from commands import Argv, Failure, Sample, last_lines, started

PROMPT = b"watching for changes"
ROUND_LIMIT = 600


def measure(argv: Argv, project: Path, edited: Path, jobs: int) -> Sample:
    """Each sample has a watcher of its own, since idle clusters would slow the baseline down."""
    with tempfile.TemporaryDirectory(prefix="bench-watch-") as folder:
        report = Path(folder, "report.json")
        argv = [*argv, "--watch", "--report", f"json={report}"]
        with started(argv, subprocess.DEVNULL, subprocess.PIPE, project) as watcher:
            _check(report, jobs, _await_round(watcher))
            # The random part keeps the edit out of step with the watcher's polling.
            time.sleep(2 + random.random())
            start = time.monotonic()
            with edited.open("a") as file:
                file.write("# edited\n")
            said = _await_round(watcher)
            seconds = time.monotonic() - start
            _check(report, jobs, said)
            return Sample(seconds)


def _await_round(watcher: subprocess.Popen[bytes]) -> str:
    assert watcher.stderr
    said, deadline = b"", time.monotonic() + ROUND_LIMIT
    while PROMPT not in said:
        is_readable = select.select([watcher.stderr], [], [], max(0, deadline - time.monotonic()))[0]
        more = os.read(watcher.stderr.fileno(), 65536) if is_readable else b""
        if not more:
            raise Failure(f"--watch did not finish a round\n{last_lines(said.decode(errors='replace'))}")
        said += more
    return said.decode(errors="replace")


def _check(report: Path, jobs: int, said: str) -> None:
    """A round has no exit code. Its report is removed, so that it cannot stand in for the next one's."""
    results = json.loads(report.read_text())["results"] if report.exists() else []
    report.unlink(missing_ok=True)
    if [result["outcome"] for result in results] != ["passed"] * jobs:
        ends = [f"{result['k8s']}: {result['outcome']} {result.get('reason', '')}" for result in results]
        raise Failure("\n".join([f"a round of --watch did not pass {jobs} jobs", *ends, last_lines(said)]))
