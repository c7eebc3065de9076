"""The Helm plugin, the wheel and the pre-commit hook, installed and used as the manual says."""

import functools
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import test_docs
import yaml
from conftest import ROOT, kubecompat
from test_workflows import CHART, binary, call, environment, write

TOOLS = Path(sys.executable).parent
BROKEN = {**CHART, "templates/map.yaml": CHART["templates/map.yaml"].replace("\ndata", "\ndta")}


def run(folder, code, *command, **variables):
    env = environment() | {"PATH": f"{TOOLS}:{os.environ['PATH']}", "KUBECOMPAT_NO_CACHE": "1"} | variables
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Packages of a script that runs the binary, which is quicker to pack than a debug build."""
    folder = write(tmp_path_factory.mktemp("dist"), {"built": f'#!/bin/sh\nexec "{binary()}" "$@"\n'}, 0o755)
    run(folder, 0, ROOT / "packaging/pack", "built", "1.2.3", "linux-amd64", ".")
    return folder


@pytest.mark.parametrize("major", ["3", "4"])
def test_the_helm_plugin_gates_a_chart(dist, tmp_path, major):
    fetched = kubecompat("fetch", "--k8s", "1.34", "--backend", "process", "--helm", major, cwd=tmp_path).stdout
    helm = Path(next(line for line in fetched.splitlines() if line.startswith("helm ")).split(" in ")[1]) / "helm"
    homes = {f"HELM_{name}_HOME": str(tmp_path / name) for name in ("DATA", "CACHE", "CONFIG")}
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=dist)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        blocks = test_docs.fences(ROOT / "docs/install.md", "sh")
        scripts = dict(zip("43", [own.content for own in blocks if "helm-kubecompat" in own.content], strict=True))
        names = {"release": f"http://127.0.0.1:{server.server_port}", "version": "1.2.3", "platform": "linux-amd64"}
        run(tmp_path, 0, "sh", "-ec", scripts[major], PATH=f"{helm.parent}:{os.environ['PATH']}", **names, **homes)
        server.shutdown()
    write(tmp_path / "my chart", BROKEN)
    flags = ["--quick", "--k8s", "1.34", "--helm", major]
    said = run(tmp_path, 1, helm, "kubecompat", "./my chart", "-n", "chosen", *flags, **homes)
    assert "error[field-dropped]" in said and "--namespace chosen" in said
    assert "api-not-served" in run(tmp_path, 0, helm, "kubecompat", "explain", **homes)


def test_the_hook_gates_the_charts_that_changed_with_the_wheels_binary(dist, tmp_path):
    run(tmp_path, 0, "pip", "install", "--quiet", "--no-index", "--prefix", "tool", *dist.glob("*.whl"))
    hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]
    config = yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]})
    project = write(tmp_path / "project", {".pre-commit-config.yaml": config, "matrix.toml": 'k8s = ["1.34"]'})
    write(project / "charts/web", CHART | {"templates/_names.tpl": '{{ define "name" }}web{{ end }}'})
    write(project / "charts/web", {"templates/NOTES.txt": '{{ include "name" . }}'})
    write(project / "charts/old", BROKEN | {"Chart.yaml": CHART["Chart.yaml"].replace("web", "old")})
    call(project, "git", "init", "--quiet")
    call(project, "git", "add", ".")
    call(project, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Start")
    variables = {"PATH": f"{tmp_path}/tool/bin:{TOOLS}:{os.environ['PATH']}", "PRE_COMMIT_HOME": str(tmp_path / "home")}

    assert "no chart changed" in run(project, 0, "pre-commit", "run", "--verbose", **variables)
    call(project, "git", "rm", "--quiet", "charts/web/templates/_names.tpl")
    said = run(project, 1, "pre-commit", "run", **variables)
    assert "error[render-failed] web" in said and "field-dropped" not in said
    assert "error[field-dropped] old" in run(project, 1, "pre-commit", "run", "--all-files", **variables)
