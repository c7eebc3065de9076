"""The schemas agree with the readers, and with the files and reports that there are."""

import json
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, faults, kubecompat, schema
from jsonschema import Draft7Validator

NAMES = ("scenario", "matrix", "report")
PARSERS = {"scenario": yaml.safe_load, "matrix": tomllib.loads}
# Far from every real word, so that the error lists them all and suggests none.
UNKNOWN = "qqqqqqqqqq"


def step(text: str) -> str:
    return f"steps: [{{ {text} }}]"


def matrix(text: str) -> str:
    return f'k8s = ["1.34"]\n{text}'


def shapes(name: str) -> Iterator[tuple[str, str]]:
    """The pointer and the leading key of each shape of a step or of `helm`."""
    for index, shape in enumerate(schema("scenario")["definitions"][name]["anyOf"]):
        yield f"/definitions/{name}/anyOf/{index}", shape["required"][0]


# Each map of known keys, by its place in the schema, with a file that has an unknown key (?) in it.
KEYS = {
    "scenario": {
        "": "?: 1",
        "/definitions/case": "{ steps: [], cases: { a: { ?: 1 } } }",
        "/definitions/mask": "mask: { ?: 1 }\nsteps: [{ run: x }]",
        "/definitions/expectation": step("run: x, expect: { ?: 1 }"),
        "/definitions/reference": step("get: { ?: 1 }"),
        "/definitions/selection": step("get: { selector: a, ?: 1 }"),
        "/definitions/serve": step("serve: { ?: 1 }"),
        "/definitions/answer": step("serve: { respond: { ?: 1 } }"),
        "/definitions/upgrade": step("upgrade-cluster: { ?: 1 }"),
        "/definitions/metric/anyOf/0": step("metrics: { pods: a, ?: 1 }"),
        "/definitions/metric/anyOf/1": step("metrics: { object: a, ?: 1 }"),
        "/definitions/metric/anyOf/2": step("metrics: { external: a, ?: 1 }"),
        **{pointer: step(f"{key}: x, ?: 1") for pointer, key in shapes("step")},
        **{pointer: step(f"helm: {{ {key}: x, ?: 1 }}") for pointer, key in shapes("helm")},
    },
    "matrix": {
        "": matrix("? = 1"),
        "/definitions/mask": matrix("mask.? = 1"),
        "/definitions/settings": matrix('version."1.34".? = 1'),
        "/definitions/profile": matrix("profile.a.? = 1"),
        "/definitions/gate": matrix("gate.? = 1"),
        "/definitions/chart": matrix("gate.chart.? = 1"),
        "/definitions/waiver": matrix("gate.waiver.? = 1"),
        "/definitions/variant": matrix("gate.variant.a.? = 1"),
        "/definitions/prerequisite": matrix("gate.prerequisites.? = 1"),
        "/definitions/serve": matrix("gate.serve.? = 1"),
        "/definitions/answer": matrix("gate.serve.respond.? = 1"),
    },
}

OBJECT = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }"

# Each choice of words, likewise.
WORDS = [
    ("scenario", "/properties/requires", "requires: ?\nsteps: [{ run: x }]"),
    ("scenario", "/definitions/step-expect", step("run: x, expect: ?")),
    ("scenario", "/definitions/step/anyOf/0/properties/mode", step(f"apply: {OBJECT}, mode: ?")),
    ("scenario", "/definitions/step/anyOf/1/properties/type", step(f"patch: {OBJECT}, type: ?")),
    ("scenario", "/definitions/helm-capabilities", step("helm: { template: 'oci://example.com/a', capabilities: ? }")),
    ("scenario", "/definitions/answer/properties/omit", step("serve: { respond: { omit: ? } }")),
    ("matrix", "/definitions/answer/properties/omit", matrix('gate.serve.respond.omit = "?"')),
    ("matrix", "/definitions/gate/properties/fail-on", matrix('gate.fail-on = "?"')),
    ("matrix", "/definitions/rule", matrix('gate.waiver = { rule = "?", reason = "a" }')),
    ("matrix", "/definitions/rule", matrix('gate.rules.? = "off"')),
    ("matrix", "/definitions/gate/properties/rules/additionalProperties", matrix('gate.rules.rejected = "?"')),
]

EDGES = [
    ("scenario", True, "{ vars: { N: 2, T: 1m }, steps: [{ assert: " + OBJECT + ", count: '${N}', for: '${T}' }] }"),
    ("scenario", True, "{ vars: { S: { run: x } }, steps: ['${S}'] }"),
    ("scenario", True, "{ cases: { a: null }, steps: [{ run: [sleep, 1], k8s: ['<1.21', '>=1.26'] }] }"),
    ("scenario", True, step("delete: { apiVersion: v1, kind: ConfigMap, name: a }, timeout: 1m 30s")),
    ("scenario", True, step("helm: { rollback: 2 }, expect: [accepted, { helm: [3, '4.0.0'], warning: false }]")),
    ("scenario", True, step("serve: { service: a, respond: null }")),
    ("scenario", True, step("get: { apiVersion: v1, kind: Pod, selector: a=b }, cel: [a, b], save: { N: self }")),
    ("scenario", True, "{ snapshot: false, on-failure: [{ run: x }], steps: [{ run: x, retry: true }] }"),
    ("scenario", False, step("serve: { image: a, as-pod: true }")),
    ("scenario", False, "steps: []"),
    ("scenario", False, "{ vars: { NAMESPACE: a }, steps: [{ run: x }] }"),
    ("scenario", False, "{ cases: { helm3: {} }, steps: [{ run: x }] }"),
    ("scenario", False, step("run: x, k8s: 1.20")),
    ("scenario", False, step("run: x, timeout: 30")),
    ("scenario", False, step("run: x, stdout: 'yes'")),
    ("scenario", False, step("run: x, expect: { k8s: '1.34' }")),
    ("scenario", False, step(f"run: x, apply: {OBJECT}")),
    ("scenario", False, step("get: { apiVersion: v1, kind: ConfigMap, name: a, labels: {} }")),
    ("scenario", False, step("helm: install")),
    ("scenario", False, step("serve: { service: a, respond: allow, image: b }")),
    ("scenario", False, step("metrics: { pods: a=b }")),
    ("matrix", True, 'k8s = "v1.34.3"\nhelm = [3, "4"]'),
    ("matrix", True, matrix('version."1.34".apiserver-flags = { v = 2, a = ["b", "c"] }')),
    ("matrix", True, matrix('gate.timeout = "1m 30s"')),
    ("matrix", True, matrix('gate.waiver = { rule = "rejected", reason = "a", field = "*", message = 80 }')),
    ("matrix", False, matrix("gate.timeout = 30")),
    ("matrix", False, "k8s = [1.20]"),
    ("matrix", False, "k8s = []"),
    ("matrix", False, matrix("helm = [2]")),
    ("matrix", False, matrix('version."1.34.3" = {}')),
    ("matrix", False, matrix('mask = { path = "a", regex = "b" }')),
    ("matrix", False, matrix('gate.waiver = { rule = "rejected", reason = " " }')),
]


def parts(node: object, pointer: str = "") -> Iterator[tuple[str, dict]]:
    """Every map within a schema."""
    if isinstance(node, dict):
        yield pointer, node
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from parts(child, f"{pointer}/{key}")


def read(folder: Path, name: str, text: str) -> subprocess.CompletedProcess[str]:
    """Has the binary read a project in which this is the scenario or the matrix."""
    files = {"matrix": matrix(""), "scenario": step("run: x"), name: text}
    (folder / "scenarios/a").mkdir(parents=True)
    (folder / "scenarios/a/scenario.yaml").write_text(files["scenario"])
    (folder / "matrix.toml").write_text(files["matrix"])
    return kubecompat("list", cwd=folder)


def offered(folder: Path, name: str, text: str) -> set[str]:
    error = read(folder, name, text.replace("?", UNKNOWN)).stderr
    assert f"`{UNKNOWN}`" in error and "use one of" in error, error
    return set(re.findall(r"`([\w-]+)`", error.partition("use one of")[2].splitlines()[0]))


@pytest.mark.parametrize("name", NAMES)
def test_the_binary_prints_a_valid_schema(name: str) -> None:
    Draft7Validator.check_schema(schema(name))


@pytest.mark.parametrize("name", NAMES)
def test_every_key_is_described(name: str) -> None:
    places = dict(parts(schema(name)))
    for pointer, part in places.items():
        for key, value in part.get("properties", {}).items():
            described = places[value["$ref"].removeprefix("#")] if "$ref" in value else value
            assert described.get("description"), f"{pointer}: {key}"


@pytest.mark.parametrize(("name", "file"), [("scenario", "scenario.yaml"), ("matrix", "matrix.toml")])
def test_the_files_of_the_repository_are_valid(name: str, file: str) -> None:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", f":(glob)**/{file}"]
    paths = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").splitlines()
    assert paths
    found = {path: faults(schema(name), PARSERS[name]((ROOT / path).read_text(encoding="utf-8"))) for path in paths}
    assert {path: errors for path, errors in found.items() if errors} == {}


@pytest.mark.parametrize("name", KEYS)
def test_every_map_of_keys_is_closed_and_probed(name: str) -> None:
    maps = {pointer: part for pointer, part in parts(schema(name)) if "properties" in part}
    assert maps.keys() == KEYS[name].keys()
    assert all(part["additionalProperties"] is False for part in maps.values())


@pytest.mark.parametrize(("name", "pointer"), [(name, pointer) for name in KEYS for pointer in KEYS[name]])
def test_the_keys_are_those_that_the_binary_accepts(tmp_path: Path, name: str, pointer: str) -> None:
    keys = set(dict(parts(schema(name)))[pointer]["properties"])
    if "pods" in keys:
        # For a misspelt key's sake, this error also offers the other kinds of metric.
        keys |= {"object", "external"}
    assert offered(tmp_path, name, KEYS[name][pointer]) == keys


@pytest.mark.parametrize(("name", "text"), [("step", "?: 1"), ("helm", "helm: { ?: 1 }")])
def test_every_step_and_verb_has_a_shape(tmp_path: Path, name: str, text: str) -> None:
    assert offered(tmp_path, "scenario", step(text)) == {key for _, key in shapes(name)}


@pytest.mark.parametrize(("name", "pointer", "text"), WORDS)
def test_the_words_are_those_that_the_binary_accepts(tmp_path: Path, name: str, pointer: str, text: str) -> None:
    words = {word for _, part in parts(dict(parts(schema(name)))[pointer]) for word in part.get("enum", [])}
    assert offered(tmp_path, name, text) == words


@pytest.mark.parametrize(("name", "is_valid", "text"), EDGES)
def test_the_schema_and_the_binary_agree(tmp_path: Path, name: str, is_valid: bool, text: str) -> None:
    done, errors = read(tmp_path, name, text), faults(schema(name), PARSERS[name](text))
    assert done.returncode == (0 if is_valid else 2), done.stderr
    assert (not errors) == is_valid, errors


def test_a_real_report_is_valid_and_has_no_undescribed_key(reports: Path) -> None:
    closed = schema("report")
    for part in [part for _, part in parts(closed) if "properties" in part]:
        part["additionalProperties"] = False
    assert faults(closed, json.loads((reports / "json").read_text(encoding="utf-8"))) == []


def test_a_report_may_gain_keys() -> None:
    assert [pointer for pointer, part in parts(schema("report")) if part.get("additionalProperties") is False] == []
