"""The wrapper of .ci/bin reaches the real docker, whatever else is on PATH. A script stands for the real one."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

WRAPPER = (ROOT / ".ci/bin/docker").read_text(encoding="utf-8")
PROGRAMS = {
    "ours/docker": WRAPPER,
    "another clone/docker": WRAPPER,
    "real/docker": "#!/bin/sh\nprintf '[%s]' \"$@\"\n",
    # Like many wrappers, it takes the first docker that is not itself.
    "foreign/docker": """#!/usr/bin/env bash
while IFS= read -r docker; do
  [ "$docker" -ef "$0" ] || exec "$docker" "$@" wrapped
done < <(type -aP docker)
""",
    "asking/docker": "#!/bin/sh\nexec docker-credential-test\n",
    "helpers/docker-credential-test": "#!/bin/sh\necho helped\n",
}


@pytest.fixture
def docker(tmp_path: Path):
    """Runs docker with only the named folders and Bash on PATH, so that the host's own is out of reach."""
    for name, content in PROGRAMS.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content, encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "link").symlink_to("ours")
    (tmp_path / "shell").mkdir()
    (tmp_path / "shell/bash").symlink_to(shutil.which("bash"))

    def run(path: str, *arguments: str, program: str | Path = "docker") -> subprocess.CompletedProcess[str]:
        env = {"PATH": os.pathsep.join(str(tmp_path / name) for name in [*path.split(":"), "shell"])}
        return subprocess.run([program, *arguments], env=env, capture_output=True, text=True, timeout=10, check=False)

    return run


@pytest.mark.parametrize(
    "path",
    ["ours:real", "ours:link:ours:real:ours", "ours:another clone:real", "ours:another clone:ours:another clone:real"],
)
def test_the_arguments_are_rewritten_once(docker, path: str) -> None:
    done = docker(path, "run", "--privileged", "-v", "/lib/modules:/lib/modules:ro", "a b", "")
    granted = "[--cap-add=SYS_ADMIN][--cap-add=NET_ADMIN][--cap-add=SYS_PTRACE][--pull=never]"
    assert (done.returncode, done.stdout) == (0, f"[run]{granted}[-v][/lib/modules][a b][]"), done.stderr


@pytest.mark.parametrize("path", ["ours:foreign:real", "foreign:ours:real", "ours:foreign:ours:real"])
def test_another_wrapper_runs_once(docker, path: str) -> None:
    assert docker(path, "exec", "--privileged", "node").stdout == "[exec][node][wrapped]"


def test_it_need_not_be_on_path(docker, tmp_path: Path) -> None:
    assert docker("another clone:real", "ps", program=tmp_path / "ours/docker").stdout == "[ps]"


def test_docker_still_finds_its_helpers(docker) -> None:
    assert docker("helpers:ours:asking", "login").stdout == "helped\n"


@pytest.mark.parametrize("path", ["ours", "ours:another clone"])
def test_wrappers_alone_are_no_docker(docker, path: str) -> None:
    done = docker(path, "ps")
    assert done.returncode == 127 and "docker is not installed" in done.stderr


def test_nothing_is_pulled(docker) -> None:
    done = docker("ours:real", "pull", "image")
    assert (done.returncode, done.stdout) == (1, "") and "no local image image" in done.stderr
