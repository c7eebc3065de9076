"""Weighs each cluster of a running gate, with the Helms that work on it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# A server runs in its cluster's private directory, and a Helm has its kubeconfig there.
CLUSTER = re.compile(r"/kubecompat-run-[^/\0]+")


def largest_cluster(pid: int) -> float:
    """In MiB. Pages that several programs share are divided among them."""
    kib: Counter[str] = Counter()
    for child in _descendants(pid):
        with suppress(OSError):
            places = os.readlink(f"/proc/{child}/cwd") + Path(f"/proc/{child}/environ").read_text(errors="replace")
            size = re.search(r"^Pss:\s*(\d+)", Path(f"/proc/{child}/smaps_rollup").read_text(), re.MULTILINE)
            if (cluster := CLUSTER.search(places)) and size:
                kib[cluster[0]] += int(size[1])
    return max(kib.values(), default=0) / 1024


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from _descendants(child)
