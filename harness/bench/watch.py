"""Times what shows before a command ends: a rerun under `--watch`, and a gate's first error."""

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
ERROR = b"found error["
ROUND_LIMIT = 600


def measure(argv: Argv, project: Path, edited: Path, jobs: int) -> Sample:
    """Each sample has a watcher of its own, since idle clusters would slow the baseline down."""
    with tempfile.TemporaryDirectory(prefix="bench-watch-") as folder:
        report = Path(folder, "report.json")
        argv = [*argv, "--watch", "--report", f"json={report}"]
        with started(argv, subprocess.DEVNULL, subprocess.PIPE, project) as watcher:
            _check(report, jobs, _await(watcher, PROMPT))
            # The random part keeps the edit out of step with the watcher's polling.
            time.sleep(2 + random.random())
            start = time.monotonic()
            with edited.open("a") as file:
                file.write("# edited\n")
            said = _await(watcher, PROMPT)
            seconds = time.monotonic() - start
            _check(report, jobs, said)
            return Sample(seconds)


def first_error(argv: Argv, project: Path) -> Sample:
    start = time.monotonic()
    with started(argv, subprocess.DEVNULL, subprocess.PIPE, project) as gate:
        _await(gate, ERROR)
        return Sample(time.monotonic() - start)


def error_after_typo(argv: Argv, project: Path, template: Path, word: str) -> Sample:
    """The typo is the word without its last letter."""
    sound = template.read_text()
    with started([*argv, "--watch"], subprocess.DEVNULL, subprocess.PIPE, project) as watcher:
        if ERROR.decode() in _await(watcher, PROMPT):
            raise Failure("the chart has an error before the typo")
        time.sleep(2 + random.random())
        start = time.monotonic()
        try:
            template.write_text(sound.replace(f"{word}:", f"{word[:-1]}:"))
            _await(watcher, ERROR)
            return Sample(time.monotonic() - start)
        finally:
            template.write_text(sound)


def _await(watcher: subprocess.Popen[bytes], words: bytes) -> str:
    assert watcher.stderr
    said, deadline = b"", time.monotonic() + ROUND_LIMIT
    while words not in said:
        is_readable = select.select([watcher.stderr], [], [], max(0, deadline - time.monotonic()))[0]
        more = os.read(watcher.stderr.fileno(), 65536) if is_readable else b""
        if not more:
            raise Failure(f"`{words.decode()}` did not come\n{last_lines(said.decode(errors='replace'))}")
        said += more
    return said.decode(errors="replace")


def _check(report: Path, jobs: int, said: str) -> None:
    """A round has no exit code. Its report is removed, so that it cannot stand in for the next one's."""
    results = json.loads(report.read_text())["results"] if report.exists() else []
    report.unlink(missing_ok=True)
    if [result["outcome"] for result in results] != ["passed"] * jobs:
        ends = [f"{result['k8s']}: {result['outcome']} {result.get('reason', '')}" for result in results]
        raise Failure("\n".join([f"a round of --watch did not pass {jobs} jobs", *ends, last_lines(said)]))
