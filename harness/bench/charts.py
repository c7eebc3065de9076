"""Gates every chart in a directory, keeps each one's report, and lists all that a maintainer would have to read.

A chart whose report is there already is not gated again, so a run can be resumed. Delete a report to repeat its chart.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXPLORED = re.compile(r"explored (\d+) values of \S+ in (\d+) renders")


def gate(binary: Path, chart: Path, report: Path, flags: list[str]) -> None:
    command = [str(binary), "gate", str(chart), "-v", "--jobs", "1", "--report", f"json={report}", *flags]
    start = time.monotonic()
    with report.with_suffix(".log").open("w") as log:
        code = subprocess.run(command, cwd=chart, stdout=log, stderr=log, check=False).returncode
    print(f"{chart.name}: exit {code} after {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)


def line_of(finding: dict[str, Any]) -> str:
    values = ", ".join(finding["variants"][:2])
    message = " ".join(finding["message"].split())
    return f"  {finding['severity']}[{finding['rule']}] {finding.get('object', '')} ({values}): {message}"


def summarise(reports: list[Path]) -> bool:
    """Tells whether every chart has a verdict."""
    counts: Counter[tuple[str, str]] = Counter()
    reached: Counter[str] = Counter()
    is_whole = True
    for path in reports:
        if not path.exists():
            print(f"{path.stem} has no report; see {path.with_suffix('.log')}")
            is_whole = False
            continue
        report = json.loads(path.read_text(encoding="utf-8"))
        reasons = {result["reason"] for result in report["results"] if result["outcome"] == "error"}
        findings = [finding for finding in report["findings"] if finding["severity"] != "note"]
        print(*(chart["verdict"] for chart in report["gate"]["charts"]), *reasons, *map(line_of, findings), sep="\n")
        counts.update((finding["severity"], finding["rule"]) for finding in findings)
        for coverage in (chart["coverage"] for chart in report["gate"]["charts"]):
            reached.update(rendered=coverage["templates"]["rendered"], templates=coverage["templates"]["total"])
            reached.update(tried=coverage["values"]["tried"], values=coverage["values"]["total"])
        for values, renders in EXPLORED.findall(path.with_suffix(".log").read_text(encoding="utf-8")):
            reached.update(explored=int(values), renders=int(renders))
        is_whole &= not reasons
    print(*(f"{count:4} {severity} {rule}" for (severity, rule), count in sorted(counts.items())), sep="\n")
    print(f"{reached['rendered']} of {reached['templates']} templates rendered")
    print(f"{reached['tried']} of {reached['values']} values tried")
    print(f"{reached['explored']} values explored in {reached['renders']} renders")
    return is_whole


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other flag goes to the gate.", allow_abbrev=False)
    parser.add_argument("charts", type=Path, help="a directory of charts, with their dependencies vendored")
    parser.add_argument("--reports", type=Path, default=ROOT / "target/charts")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/kubecompat")
    parser.add_argument("--at-once", type=int, default=2)
    arguments, flags = parser.parse_known_args()
    charts = sorted(path.parent.resolve() for path in arguments.charts.glob("*/Chart.yaml"))
    if not charts:
        parser.error(f"{arguments.charts} holds no chart")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    reports = {chart: arguments.reports.resolve() / f"{chart.name}.json" for chart in charts}
    missing = [chart for chart in charts if not reports[chart].exists()]
    with ThreadPoolExecutor(arguments.at_once) as pool:
        list(pool.map(lambda chart: gate(arguments.binary.resolve(), chart, reports[chart], flags), missing))
    return 0 if summarise(list(reports.values())) else 1


if __name__ == "__main__":
    sys.exit(main())
