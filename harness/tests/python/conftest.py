"""The binary, and the reports of one real run and one real gate, which all the tests share."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("KUBECOMPAT_BINARY", ROOT / "target/debug/kubecompat")).resolve()
FORMATS = ("json", "junit", "sarif", "markdown", "comment", "html")


def kubecompat(*arguments: str | Path, cwd: Path = ROOT, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs the binary, deaf to the caller's CI system and settings, but for where programs come from."""
    kept = ("KUBECOMPAT_CACHE", "KUBECOMPAT_SOURCE")
    env = {k: v for k, v in os.environ.items() if k in kept or not k.startswith(("KUBECOMPAT_", "GITHUB_"))}
    env["KUBECOMPAT_CRDS"] = "off"
    env |= {"NO_COLOR": "1", **variables}
    return subprocess.run(
        [BINARY, *arguments], cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=300, check=False
    )


def report_flags(folder: Path) -> list[str]:
    """Asks for every format, each in a file of its name."""
    return [f"--report={name}={folder / name}" for name in FORMATS]


def schema(name: str) -> dict:
    """A copy of its own for each caller."""
    return json.loads(schema_text(name))


@functools.cache
def schema_text(name: str) -> str:
    return kubecompat("schema", name).stdout


def faults(schema: dict, document: object) -> list[str]:
    return [f"{error.json_path}: {error.message}" for error in Draft7Validator(schema).iter_errors(document)]


@pytest.fixture(scope="session")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(Path(__file__).with_name("project"), folder, dirs_exist_ok=True)
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


def failing(project: Path, folder: Path, *arguments: str | Path) -> Path:
    done = kubecompat(*arguments, *report_flags(folder), cwd=project)
    assert done.returncode == 1, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="session")
def run_reports(project: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Of a pass, a failure with webhook calls, a skip, and a scenario out of its range."""
    return failing(project, tmp_path_factory.mktemp("run"), "run", "--backend=process")


@pytest.fixture(scope="session")
def gate_reports(project: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Of a chart with an error, a warning, a note and a waived finding."""
    return failing(project, tmp_path_factory.mktemp("gate"), "gate", "--backend=process")


@pytest.fixture(scope="session")
def merged_reports(
    project: Path, run_reports: Path, gate_reports: Path, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    return failing(project, tmp_path_factory.mktemp("merged"), "merge", run_reports / "json", gate_reports / "json")


@pytest.fixture(scope="session")
def review_reports(project: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Of the same chart against a baseline, with new, existing and fixed findings, and objects that change."""
    earlier = tmp_path_factory.mktemp("earlier")
    shutil.copytree(project / "charts/app", earlier, dirs_exist_ok=True)
    (earlier / "templates/budget.yaml").write_text("{ apiVersion: v1, kind: ConfigMap, metadata: { name: old }, dta: { a: b } }")
    flags = ("--backend=process", f"--baseline={earlier}", f"--from={earlier}")
    return failing(project, tmp_path_factory.mktemp("review"), "gate", *flags)


@pytest.fixture(params=["run", "gate", "merged"])
def reports(request: pytest.FixtureRequest) -> Path:
    return request.getfixturevalue(f"{request.param}_reports")
