"""Lints the workflows, and runs their shell steps and the action's in a small stand-in for GitHub's runner.

KUBECOMPAT_BINARY names the binary. actionlint, jq and curl must be on PATH. No kind cluster is started.
"""

import functools
import hashlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[3]
ACTION = ROOT / ".github/actions/kubecompat"
GENERATED = ".github/workflows/kubecompat.yml"
GITHUB = {"github": {"token": "the-token"}}
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: web }\ndata: { a: b }\n",
}


def binary():
    return Path(os.environ["KUBECOMPAT_BINARY"]).resolve()


def load(path):
    return yaml.safe_load(path.read_text())


def write(folder, files, mode=0o644):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        (folder / name).chmod(mode)
    return folder


def environment():
    """Ours, without what a real runner or the caller's settings would bring in, and with the caller's cache."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "KUBECOMPAT_SOURCE" or not name.startswith(("GITHUB_", "RUNNER_", "KUBECOMPAT_"))
    }
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubecompat"
    cache = Path(os.environ.get("KUBECOMPAT_CACHE") or default).resolve()
    proxies = "127.0.0.1," + kept.get("no_proxy", "")
    return kept | {"KUBECOMPAT_CACHE": str(cache), "KUBECOMPAT_CRDS": "off", "no_proxy": proxies}


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def evaluate(expression, context):
    """As much of GitHub's expression language as these files use."""

    def translate(match):
        word = match[0]
        words = {"&&": " and ", "||": " or ", "!=": "!=", "!": " not ", "always()": "True", "cancelled()": "False"}
        if word[0] == "'" or word in words:
            return words.get(word, word)
        if word == "failure()":
            return repr(context["failed"])
        first, *rest = word.split(".")
        return repr(functools.reduce(lambda value, key: (value or {}).get(key, ""), rest, context[first]))

    return eval(re.sub(r"'[^']*'|&&|\|\||!=?|\w+\(\)|[a-z][\w.-]*", translate, expression).strip(), {})


def expand(value, context):
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), text)


class Runner:
    """One job. It runs `run:` steps and our action, copies artifacts, and only notes any other action."""

    def __init__(self, workspace, artifacts, tools=(), ref="v0.1.0", **env):
        self.workspace, self.artifacts, self.ref = workspace, artifacts, ref
        self.temp = Path(tempfile.mkdtemp(prefix="runner temp ", dir=artifacts.parent))
        self.log, self.used = "", []
        self.env = environment() | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_BASE_REF": "main",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(write(self.temp, {"event.json": "{}"}) / "event.json"),
            "GITHUB_WORKFLOW": "kubecompat",
            "GITHUB_JOB": "job",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_ARCH": "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.temp),
            **env,
        }
        self.env["PATH"] = os.pathsep.join([*map(str, tools), self.env["PATH"]])

    def job(self, job, **context):
        """Whether it passed, and its outputs."""
        passed, context = self.steps(job["steps"], GITHUB | context, job.get("env", {}))
        return passed, {name: expand(value, context) for name, value in job.get("outputs", {}).items()}

    def action(self, **inputs):
        """Whether it passed, and its outputs."""
        action = load(ACTION / "action.yml")
        assert inputs.keys() <= action["inputs"].keys()
        context = {
            "inputs": {name: expand(entry["default"], GITHUB) for name, entry in action["inputs"].items()} | inputs,
            "github": {"action_ref": self.ref, "action_repository": "example/tool"},
        }
        passed, context = self.steps(action["runs"]["steps"], context, {"GITHUB_ACTION_PATH": ACTION})
        return passed, {name: expand(entry["value"], context) for name, entry in action["outputs"].items()}

    def steps(self, steps, context, env):
        context = context | {"steps": {}, "failed": False, "runner": {"temp": str(self.temp)}}
        for step in steps:
            condition = step.get("if", "'true'").removeprefix("${{").removesuffix("}}")
            if (context["failed"] and "()" not in condition) or not evaluate(condition, context):
                continue
            if "run" in step:
                passed, outputs = self.shell(step, context, env)
            else:
                inputs = {name: expand(value, context) for name, value in step.get("with", {}).items()}
                passed, outputs = self.use(step["uses"].split("@")[0], inputs)
            context["steps"][step.get("id")] = {"outputs": outputs}
            context["failed"] |= not passed
        return not context["failed"], context

    def shell(self, step, context, env):
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")}
        write(self.temp, dict.fromkeys(files, ""))
        own = {name: expand(value, context) for name, value in (env | step.get("env", {}) | files).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / expand(step.get("working-directory", "."), context),
            env=self.env | own,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        self.log += done.stdout
        lines = {name: file.read_text().splitlines() for name, file in files.items()}
        self.env.update(line.split("=", 1) for line in lines["GITHUB_ENV"])
        self.env["PATH"] = os.pathsep.join([*lines["GITHUB_PATH"], self.env["PATH"]])
        return done.returncode == 0, dict(line.split("=", 1) for line in lines["GITHUB_OUTPUT"])

    def use(self, name, inputs):
        self.used.append((name, inputs))
        if name.endswith("/.github/actions/kubecompat"):
            return self.action(**inputs)
        path = self.workspace / inputs.get("path", "")
        if name == "actions/upload-artifact" and path.exists():
            (self.artifacts / inputs["name"]).mkdir(parents=True)
            for file in path.iterdir() if path.is_dir() else [path]:
                shutil.copy(file, self.artifacts / inputs["name"])
        if name == "actions/download-artifact":
            for artifact in self.artifacts.glob(inputs.get("name") or inputs.get("pattern", "*")):
                shutil.copytree(artifact, path, dirs_exist_ok=True)
        return True, {}

    def inputs_of(self, name):
        return [inputs for used, inputs in self.used if used == name]


def release_checkout(folder):
    shutil.copytree(ROOT / "packaging", folder / "packaging")
    return write(folder, {name: (ROOT / name).read_text() for name in ("LICENSE", "README.md", "Cargo.toml")})


def release(folder, tag, program):
    """Runs release.yml on a program that stands for the build. Gives the runner, and what `gh` was told."""
    workflow = load(ROOT / ".github/workflows/release.yml")["jobs"]
    tools = write(folder / "tools", {"gh": '#!/bin/sh\necho "$@" > ../published\n'}, 0o755)
    steps = workflow["build"]["steps"]
    packing = workflow["build"] | {"steps": steps[[step.get("id") for step in steps].index("pack") :]}
    for entry in workflow["build"]["strategy"]["matrix"]["include"]:
        checkout = release_checkout(folder / entry["platform"])
        write(checkout, {f"target/{entry['target']}/release/kubecompat": program}, 0o755)
        runner = Runner(checkout, folder / "artifacts", [Path(sys.executable).parent], GITHUB_REF_NAME=tag)
        if not runner.job(packing, matrix=entry)[0]:
            return runner, None
    names = {"GITHUB_REF_NAME": tag, "GITHUB_SERVER_URL": "https://example.com", "GITHUB_REPOSITORY": "example/tool"}
    runner = Runner(release_checkout(folder / "publish"), folder / "artifacts", [tools], **names)
    assert runner.job(workflow["publish"], github={})[0], runner.log
    return runner, (folder / "published").read_text().split()


@pytest.fixture(scope="module")
def wrapper():
    """The binary, in a form that is quick to pack."""
    return f'#!/bin/sh\nexec "{binary()}" "$@"\n'


@pytest.fixture(scope="module")
def tag():
    return "v" + call(ROOT, binary(), "--version").split()[1]


@pytest.fixture(scope="module")
def released(tmp_path_factory, tag, wrapper):
    runner, _ = release(tmp_path_factory.mktemp("release"), tag, wrapper)
    return runner.workspace / "dist"


@pytest.fixture
def site(tmp_path, released, tag):
    """A release site on loopback, with what release.yml made. Gives its address and the release's folder."""
    files = shutil.copytree(released, tmp_path / "site/example/tool/releases/download" / tag)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", files
        server.shutdown()


@pytest.fixture
def new_runner(tmp_path, site, tag, wrapper):
    """Makes runners whose GitHub is that site, and whose cargo only says how it was called and installs the binary."""
    cargo = '#!/bin/sh\necho "cargo $* in $(pwd -P)"\nfor root; do :; done\ncp "$0.built" "$root/bin/kubecompat"\n'
    tools = write(tmp_path / "tools", {"cargo": cargo, "cargo.built": wrapper}, 0o755)

    def make(workspace=tmp_path, ref=tag, **env):
        return Runner(workspace, tmp_path / "artifacts", [tools], ref, GITHUB_SERVER_URL=site[0], **env)

    return make


def initialised(folder, versions, *flags):
    call(folder, "git", "init", "--quiet")
    call(folder, binary(), "init", "--k8s", versions, "--repository", "example/tool", *flags)
    call(folder, "git", "add", ".")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    call(folder, "git", *author, "commit", "--quiet", "--message", "Start")
    call(folder, "git", "update-ref", "refs/remotes/origin/main", "HEAD")
    return folder


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    write(folder / "charts/web", CHART)
    return initialised(folder, "1.23,1.34", "--scenario")


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    return initialised(tmp_path_factory.mktemp("scenarios"), "1.34")


def actionlint(folder, *files):
    assert shutil.which("actionlint"), "actionlint is not on PATH; conda-forge has it"
    call(folder, "actionlint", *files)


def test_our_workflows_pass_actionlint():
    actionlint(ROOT, *(ROOT / ".github/workflows").iterdir())


@pytest.mark.parametrize("project", ["charts", "scenarios"])
def test_what_init_writes_passes_actionlint(project, request, tmp_path, tag):
    folder = request.getfixturevalue(project)
    actionlint(folder, GENERATED)
    # It checks the inputs and outputs of an action only if that is local.
    text, action = (folder / GENERATED).read_text(), f"example/tool/.github/actions/kubecompat@{tag}"
    assert action in text and "v0.0.0" not in text
    write(tmp_path, {GENERATED: text.replace(action, "./action")})
    shutil.copytree(ACTION, tmp_path / "action")
    call(tmp_path, "git", "init", "--quiet")
    actionlint(tmp_path, GENERATED)


@pytest.mark.parametrize("files", [CHART, {}], ids=["charts", "scenarios"])
def test_init_names_no_repository_that_a_stranger_could_take(tmp_path, files):
    project, nothing = write(tmp_path / "project", files), tmp_path / "nothing"
    project.mkdir(exist_ok=True)
    nothing.mkdir()

    def init(*flags):
        # With no programs to be had, it writes its files and cannot start a cluster to record the first scenario.
        env = environment() | {"KUBECOMPAT_CACHE": str(tmp_path / "cache"), "KUBECOMPAT_SOURCE": str(nothing)}
        command = [binary(), "init", "--k8s", "1.34", "--scenario", *flags]
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 3 and "no source has" in done.stdout, done.stdout + done.stderr
        return done.stdout, (project / GENERATED).read_text()

    said, unnamed = init()
    [placeholder] = set(re.findall(r"uses: (\S+)/\.github/actions/kubecompat@", unnamed))
    # The name of an account on GitHub starts with a letter or a digit.
    assert not placeholder[0].isalnum() and "init --repository" in said

    write(project, {GENERATED: unnamed + "# The user's own line.\n"})
    said, named = init("--repository", "example/tool")
    assert named == unnamed.replace(placeholder, "example/tool") + "# The user's own line.\n"
    assert "init --repository" not in said
    assert init("--repository", "another/tool")[1] == named


def test_nothing_is_interpolated_into_a_shell():
    steps = load(ACTION / "action.yml")["runs"]["steps"]
    for file in [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("harness/templates/*.yml")]:
        steps += [step for job in load(file)["jobs"].values() for step in job["steps"]]
    assert not [step["run"] for step in steps if "${{" in step.get("run", "")]


@pytest.mark.parametrize("version", ["1.2.3", "1.2.3-rc.1"])
def test_a_release_has_four_binaries_and_their_checksums(tmp_path, version):
    runner, told = release(tmp_path, f"v{version}", f"#!/bin/sh\necho kubecompat {version}\n")
    dist = runner.workspace / "dist"
    packages = [list(dist.glob(pattern)) for pattern in ("*.tar.gz", "helm-*.tgz", "*.whl")]
    sums = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for files in packages for file in files}
    assert [len(files) for files in packages] == [4, 4, 4]
    assert {f"{own}  {name}" for name, own in sums.items()} == set((dist / "SHA256SUMS").read_text().splitlines())
    formula = re.findall(r'url "(.*)"\n *sha256 "(.*)"', (dist / "kubecompat.rb").read_text())
    site = f"https://example.com/example/tool/releases/download/v{version}"
    assert sorted(formula) == sorted((f"{site}/{file.name}", sums[file.name]) for file in packages[0])
    overrides = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["metadata"]["binstall"]["overrides"]
    words = {"repo": "https://example.com/example/tool", "name": "kubecompat", "version": version}
    found = {re.sub(r"\{ (\w+) \}", lambda key: words[key[1]], own["pkg-url"]) for own in overrides.values()}
    assert found == {url for url, _ in formula}
    assert told[:3] == ["release", "create", f"v{version}"] and ("--prerelease" in told) == ("rc" in version)
    assert {f"dist/{file.name}" for file in dist.iterdir()} <= set(told)


def test_a_tag_must_be_the_crates_version(tmp_path, wrapper):
    runner, told = release(tmp_path, "v99.0.0", wrapper)
    assert told is None and "the tag is v99.0.0" in runner.log


def installed(runner):
    return (runner.temp / "kubecompat-tool/bin/kubecompat").exists()


@pytest.mark.parametrize("system", ["Linux", "macOS"])
@pytest.mark.parametrize("arch", ["X64", "ARM64"])
def test_the_action_installs_a_release(new_runner, system, arch):
    runner = new_runner(RUNNER_OS=system, RUNNER_ARCH=arch)
    del runner.env["KUBECOMPAT_CACHE"]
    assert runner.action(command="none")[0], runner.log
    assert installed(runner) and "cargo" not in runner.log
    assert runner.inputs_of("actions/cache")[0]["path"] == runner.env["KUBECOMPAT_CACHE"] + "/programs"


def test_the_action_takes_a_version_from_a_mirror(new_runner, site, tag, tmp_path):
    site[1].parent.rename(tmp_path / "site/mirror")
    runner = new_runner(ref="main")
    assert runner.action(command="none", version=tag[1:], **{"release-url": site[0] + "/mirror/"})[0], runner.log
    assert installed(runner) and "cargo" not in runner.log


@pytest.mark.parametrize("sums", ["wrong", "empty", "absent"])
def test_an_unverified_binary_is_neither_installed_nor_built(new_runner, site, sums):
    file = site[1] / "SHA256SUMS"
    file.write_text(re.sub(r"(?m)^\w+", "0" * 64, file.read_text()) if sums == "wrong" else "")
    if sums == "absent":
        file.unlink()
    runner = new_runner()
    assert not runner.action(command="none")[0]
    assert re.search("^::error.*SHA256SUMS", runner.log, re.MULTILINE)
    assert not installed(runner) and "cargo" not in runner.log


@pytest.mark.parametrize(("ref", "install"), [("main", "auto"), ("v99.0.0", "auto"), ("v0.1.0", "source")])
def test_the_action_builds_its_own_checkout(new_runner, ref, install):
    runner = new_runner(ref=ref)
    assert runner.action(command="none", install=install)[0], runner.log
    assert installed(runner) and re.search(f"cargo install --locked .* in {re.escape(str(ROOT))}\n", runner.log)
    assert runner.inputs_of("actions/cache/save") == runner.inputs_of("actions/cache/restore") != []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"version": "v99.0.0"}, "could not download"),
        ({"version": "../other"}, "does not name a release"),
        ({"install": "apt"}, "install is auto"),
        ({"install": "source", "version": "v1.0.0"}, "no meaning"),
        ({"args": "'open"}, "not closed"),
        ({"annotate": "no"}, "true or false"),
        ({"comment": "yes"}, "true or false"),
        ({"comment": "true", "command": "matrix"}, "only gate, run, exec and merge"),
    ],
)
def test_the_action_refuses_bad_inputs(new_runner, inputs, message):
    runner = new_runner()
    assert not runner.action(**inputs)[0]
    assert message in runner.log and "cargo" not in runner.log


def test_arguments_are_split_and_never_expanded(new_runner, tmp_path):
    write(tmp_path / "tools", {"kubecompat": "#!/bin/sh\nprintf '[%s]' \"$@\"\n"}, 0o755)
    runner = new_runner()
    assert runner.action(install="path", args="--set 'a=b c'\n  \"$(touch made)\" * $HOME ;\n")[0], runner.log
    assert runner.log.endswith("[gate][--set][a=b c][$(touch made)][*][$HOME][;]")
    assert runner.action(install="path")[0] and runner.log.endswith("[gate]")


@pytest.mark.parametrize("flags", ["", "-r"], ids=["GNU", "macOS"])
@pytest.mark.parametrize(("args", "words"), [("", ""), (" \n", ""), ("-j2 '' 'a b'", "[-j2][][a b]")])
def test_the_command_is_run_with_either_xargs(new_runner, tmp_path, flags, args, words):
    """That of macOS runs nothing when its input has no words, as GNU's does with -r."""
    xargs = f'#!/bin/sh\nexec "{shutil.which("xargs")}" {flags} "$@"\n'
    write(tmp_path / "tools", {"xargs": xargs, "kubecompat": "#!/bin/sh\nprintf '[%s]' \"$@\"\n"}, 0o755)
    runner = new_runner()
    assert runner.action(install="path", args=args)[0], runner.log
    assert runner.log.splitlines()[-1] == "[gate]" + words


def test_the_cache_key_follows_what_chooses_the_programs(new_runner, tmp_path):
    def key(versions, args):
        write(tmp_path, {"matrix.toml": f'k8s = ["{versions}"]\n', "below/file": ""})
        runner = new_runner()
        assert runner.action(command="none", args=args, **{"working-directory": "below"})[0], runner.log
        return runner.inputs_of("actions/cache")[0]["key"]

    assert key("1.34", "") == key("1.34", "")
    assert len({key("1.34", ""), key("1.23", ""), key("1.34", "--helm 3")}) == 3


def test_the_action_gates_by_default_and_annotates(new_runner, tmp_path):
    old = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: { name: web }\nspec: { minAvailable: 1 }\n"
    write(tmp_path / "my chart", CHART | {"templates/old.yaml": old})
    runner = new_runner()
    passed, outputs = runner.action(args="'my chart' --k8s 1.34 --helm 3 --backend process")
    assert (passed, outputs["exit-code"]) == (False, "1"), runner.log
    assert "\n::error file=my chart/templates/old.yaml," in runner.log
    assert "api-not-served" in (runner.temp / "summary").read_text()


def plan(runner, job, **context):
    passed, outputs = runner.job(job, **context)
    assert passed, runner.log
    entries = json.loads(outputs["matrix"])["include"]
    assert int(outputs["count"]) == len(entries) == len({entry["name"] for entry in entries})
    return entries


def verdict(runner, workflow, count):
    shutil.rmtree(runner.artifacts / "kubecompat-verdict", ignore_errors=True)
    return runner.job(workflow["verdict"], needs={"plan": {"result": "success", "outputs": {"count": count}}})[0]


def test_our_own_plan_has_both_backends(tmp_path, wrapper):
    job = load(ROOT / ".github/workflows/ci.yml")["jobs"]["plan"]
    write(tmp_path, {"matrix.toml": 'k8s = ["1.18", "1.19.16", "1.34"]\n'})
    write(tmp_path, {"target/release/kubecompat": wrapper}, 0o755)
    entries = plan(Runner(tmp_path, tmp_path / "artifacts"), job | {"steps": job["steps"][-1:]})
    names = ["process-1.18", "process-1.19.16", "process-1.34", "kind-1.19.16", "kind-1.34"]
    assert [entry["name"] for entry in entries] == names


def test_only_a_pull_request_may_narrow_the_gate(new_runner, charts):
    job = load(charts / GENERATED)["jobs"]["plan"]
    assert not any("--all" in entry["args"] for entry in plan(new_runner(charts), job))
    for entry in plan(new_runner(charts, GITHUB_EVENT_NAME="push"), job):
        assert ("--all" in entry["args"]) == (entry["command"] == "gate")


def test_a_chart_repository_gets_a_baseline_and_no_scenario(new_runner, tmp_path):
    folder = initialised(write(tmp_path / "repository", {f"charts/web/{name}": text for name, text in CHART.items()}), "1.34")
    assert not (folder / "scenarios").exists() and not (folder / "snapshots").exists()
    job, commit = load(folder / GENERATED)["jobs"]["plan"], call(folder, "git", "rev-parse", "HEAD").strip()

    def endings(before="", **env):
        entries = plan(new_runner(folder, **env), job, github={"event": {"before": before}})
        assert [entry["command"] for entry in entries] == ["gate", "gate"]
        return {re.search(r"( --(all|baseline) ?.*)?$", entry["args"])[0] for entry in entries}

    assert endings() == {f" --baseline {commit} --from {commit}"}
    assert endings(commit, GITHUB_EVENT_NAME="push") == {f" --all --baseline {commit}"}
    assert endings("0" * 40, GITHUB_EVENT_NAME="push") == {" --all"}
    assert endings(commit, GITHUB_EVENT_NAME="push", GITHUB_WORKFLOW="release") == {" --all"}
    assert not new_runner(folder, GITHUB_BASE_REF="absent").job(job)[0]


def test_the_gate_workflow_runs_to_one_verdict(new_runner, charts, tmp_path):
    workflow, sarif = load(charts / GENERATED)["jobs"], "github/codeql-action/upload-sarif"
    entries = plan(new_runner(charts), workflow["plan"])
    names = ["gate-process-1.23", "gate-process-1.34", "gate-kind-1.34", "run-auto-1.23", "run-auto-1.34"]
    assert [entry["name"] for entry in entries] == names
    for entry in entries:
        if entry["backend"] != "kind":
            runner = new_runner(charts, KUBECOMPAT_HELM="3")
            assert runner.job(workflow["test"], matrix=entry)[0], runner.log
            assert not (runner.temp / "summary").exists()
    assert call(charts, "git", "status", "--porcelain") == ""

    # The kind job has not reported, and it is a whole plan.
    runner = new_runner(charts)
    assert not verdict(runner, workflow, 5)
    assert "5 were expected, and there are 4" in runner.log and not runner.inputs_of(sarif)

    runner = new_runner(charts)
    assert verdict(runner, workflow, 4), runner.log
    [upload] = runner.inputs_of(sarif)
    assert json.loads(Path(upload["sarif_file"]).read_text())["version"] == "2.1.0"
    kept = tmp_path / "artifacts/kubecompat-verdict"
    assert (kept / "report.html").exists() and (runner.temp / "summary").exists()
    results = json.loads((kept / "report.json").read_text())["results"]
    passed = {(result["name"], result["k8s"]) for result in results if result["outcome"] == "passed"}
    assert passed == {(name, k8s) for name in ("web", "first-deployment") for k8s in ("1.23", "1.34")}


def test_the_scenarios_workflow_runs_to_one_verdict(new_runner, scenarios):
    workflow = load(scenarios / GENERATED)["jobs"]
    [entry] = plan(new_runner(scenarios), workflow["plan"])
    assert not verdict(new_runner(scenarios), workflow, 1)
    runner = new_runner(scenarios)
    assert runner.job(workflow["test"], matrix=entry)[0], runner.log
    runner = new_runner(scenarios)
    assert verdict(runner, workflow, 1), runner.log
    assert not new_runner(scenarios).job(workflow["verdict"], needs={"plan": {"result": "failure"}})[0]
