"""The kubecompat binary under test, and the programs that it fetches."""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from commands import Failure, run

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Tool:
    binary: Path

    def fetch(self, *arguments: str) -> dict[str, Path]:
        """Fills the cache, and gives each package's folder by the package's name."""
        listing = run([self.binary, "fetch", *arguments], ROOT).stdout
        return {
            name: Path(folder) for name, folder in re.findall(r"^(\S+) \S+ \(.*?\) in (.+)$", listing, re.MULTILINE)
        }

    def programs(self, k8s: str) -> dict[str, Path]:
        return self.fetch("--k8s", k8s, "--helm", "3")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_binary_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--binary", type=Path, metavar="PATH", help="use this kubecompat, and build none")


def obtain(binary: Path | None) -> Tool:
    if binary is None:
        build = ["cargo", "build", "--release", "--locked"]
        try:
            subprocess.run(build, cwd=ROOT, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise Failure(f"cannot build: {error}") from error
        binary = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/kubecompat"
    tool = Tool(binary.resolve())
    run([tool.binary, "--version"])
    return tool
