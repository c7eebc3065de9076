"""Measures kubecompat beside its baselines, and prints a Markdown table. Progress goes to stderr.

Exit codes: 0 no target was missed, 1 one was, 2 bad usage, 3 a row was aborted, 130 interrupted.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import hardware
import tool
from commands import Failure, clean_up_on_signals
from probes import Probes
from rows import ROWS, Bench, NotRun

MET, MISSED, ABORTED, INTERRUPTED = 0, 1, 3, 130


def row_names(text: str) -> list[str]:
    names: list[str] = []
    for wanted in text.split(","):
        found = [name for name in ROWS if wanted in (name, name.partition("-")[0])]
        if not found:
            raise argparse.ArgumentTypeError(f"there is no row `{wanted}`; there are {', '.join(ROWS)}")
        names += found
    return list(dict.fromkeys(names))


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    tool.add_binary_option(parser)
    parser.add_argument("--runs", type=tool.positive, default=5, metavar="N", help="samples for a median (default: 5)")
    parser.add_argument("--rows", type=row_names, default=list(ROWS), metavar="A,B", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--charts", type=existing, metavar="DIR", help="holds the public charts, each under its name")
    parser.add_argument("--released", type=existing, metavar="PATH", help="a binary of 0.1.0, for `gate-released`")
    parser.add_argument("--no-images", action="store_true", help="kind cannot pull, so hooks run a stand-in image")
    return parser.parse_args()


def print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_row(bench: Bench, name: str) -> int:
    try:
        lines = ROWS[name](bench)
    except NotRun as reason:
        print_cells(f"`{name}`", f"not run: {reason}", "", "", "", "", "not run")
        return MET
    except (Failure, OSError) as failure:
        print(f"the row {name} is aborted: {failure}", file=sys.stderr)
        print_cells(f"`{name}`", str(failure).splitlines()[0].replace("|", "\\|"), "", "", "", "", "**ABORTED**")
        return ABORTED
    for line in lines:
        verdict = "yes" if line.is_met else "**no**"
        print_cells(f"`{name}`", line.work, line.measured, line.baseline, line.ratio, line.target, verdict)
    return MET if all(line.is_met for line in lines) else MISSED


def main() -> int:
    options = parse()
    clean_up_on_signals()
    kubecompat = tool.obtain(options.binary)
    command = shlex.join(["python3", "harness/bench/benchmark.py", *sys.argv[1:]])
    print(f"`{command}`\n\nMedians of {options.runs}, on {hardware.describe()}.\n")
    headings = ("row", "work", "time", "baseline", "ratio", "target", "met")
    print_cells(*headings)
    print_cells(*("---" for _ in headings))
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        probes = Probes(kubecompat, Path(scratch))
        bench = Bench(probes, options.runs, options.charts, options.released, can_pull=not options.no_images)
        worst = max(print_row(bench, name) for name in options.rows)
    print("".join(f"\n- {note}" for note in bench.probes.notes))
    return worst


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        print(failure, file=sys.stderr)
        sys.exit(ABORTED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
