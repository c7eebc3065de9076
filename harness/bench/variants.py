"""Finds the sets of values that the gate's baseline installs, without asking the tool that it is held against."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import bare
from commands import Argv, Failure, environment, run

RELEASE = "release"

Keys = tuple[str, ...]


@dataclass
class Variants:
    """Helm's flags for each that a cluster takes, and the names of the others."""

    flags: dict[str, list[str]] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    hook_images: set[str] = field(default_factory=set)


def find(chart: Path, k8s: str, programs: Mapping[str, Path]) -> Variants:
    """The defaults, each `ci/` file and each switch that changes the render, vetted by a server-side dry run."""
    helm, kubectl = programs["helm"] / "helm", programs["kubectl"] / "kubectl"
    listed: dict[str, list[str]] = {"defaults": []}
    listed |= {f"ci/{file.name}": ["--values", str(file)] for file in sorted(chart.glob("ci/*-values.yaml"))}
    # Parents come first, so a switch that adds nothing to them repeats a render.
    switches = {
        _dotted(keys[-1]): ["--set", ",".join(f"{_dotted(each)}=true" for each in keys)]
        for keys in sorted(_switches(_values(helm, chart), (), []), key=len)
    }
    found, seen = Variants(), set[str]()
    with bare.control_plane(programs) as plane:
        rendered = plane.kubeconfig.with_name("rendered.yaml")
        env = environment() | {"KUBECONFIG": str(plane.kubeconfig), "KUBECACHEDIR": str(rendered.with_name("cache"))}
        for name, flags in (listed | switches).items():
            try:
                render = run([helm, "template", RELEASE, chart, "--kube-version", k8s, *flags], env=env).stdout
                if name in switches and render in seen:
                    continue
                seen.add(render)
                rendered.write_text(render)
                run([kubectl, "create", "--dry-run=server", "--filename", rendered], env=env)
                found.flags[name] = flags
                hooks = "".join(document for document in render.split("\n---") if "helm.sh/hook" in document)
                found.hook_images.update(re.findall(r"""^[ -]*image: *["']?([^\s"']+)""", hooks, re.MULTILINE))
            except Failure:
                if name == "defaults":
                    raise
                found.refused.append(name)
    return found


def life_cycles(helm: Path, chart: Path, variants: Variants, hooks: bool) -> Iterator[Argv]:
    options = ["--namespace", "default", *([] if hooks else ["--no-hooks"])]
    for flags in variants.flags.values():
        yield [helm, "install", RELEASE, chart, *flags, *options]
        yield [helm, "upgrade", RELEASE, chart, *flags, *options]
        yield [helm, "uninstall", RELEASE, *options]


def _values(helm: Path, chart: Path) -> object:
    """Python has no YAML reader, so a chart of one template has Helm print the values as JSON."""
    with tempfile.TemporaryDirectory(prefix="bench-values-") as name:
        folder = Path(name)
        shutil.copy(chart / "values.yaml", folder)
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: values\nversion: 1.0.0\n")
        (folder / "templates").mkdir()
        (folder / "templates/values.yaml").write_text("values: {{ toJson .Values }}\n")
        return json.loads(run([helm, "template", folder]).stdout.partition("\nvalues: ")[2])


def _switches(values: object, path: Keys, above: list[Keys]) -> Iterator[list[Keys]]:
    """Each `false`, after the switches above it that are off and without which it does nothing."""
    if not isinstance(values, dict):
        return
    own = [key for key in ("enabled", "enable", "create", "install") if isinstance(values.get(key), bool)][:1]
    parents = above + [(*path, key) for key in own if not values[key]]
    for key, value in values.items():
        keys = (*path, key)
        if value is False:
            yield [*(parent for parent in parents if parent != keys), keys]
        yield from _switches(value, keys, parents)


def _dotted(keys: Keys) -> str:
    return ".".join(key.replace(".", "\\.") for key in keys)
