"""Generates the projects that are measured. Their files are JSON, which is YAML too."""

import json
from pathlib import Path

Object = dict[str, object]

# Of the first small scenario.
MANIFEST = Path("scenarios/small-0/deployment.yaml")

PART = """\
{{- if .Values.NAME.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-NAME
  {{- with .Values.NAME.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  owner: {{ .Values.NAME.owner | quote }}
  checked: {{ eq .Values.NAME.mode "safe" | quote }}
{{- end }}
"""


def small_scenarios(project: Path, count: int) -> None:
    """Each applies a Deployment and waits for its ready pod."""
    ready = _object("apps/v1", "Deployment", "web") | {"status": {"readyReplicas": 1}}
    for index in range(count):
        folder = project / f"scenarios/small-{index}"
        _write(folder / MANIFEST.name, _deployment("web"))
        _write(folder / "scenario.yaml", {"steps": [{"apply": MANIFEST.name}, {"assert": ready}]})


def many_objects(project: Path, count: int) -> None:
    """One scenario that applies Deployments, Services and ConfigMaps in turn, and records them as stored."""
    kinds = (_deployment, _service, _config_map)
    folder = project / "scenarios/objects"
    _write(folder / "objects.yaml", *(kinds[index % len(kinds)](f"web-{index}") for index in range(count)))
    _write(folder / "scenario.yaml", {"steps": [{step: "objects.yaml", "timeout": "5m"} for step in ("apply", "get")]})


def chart_with_switches(chart: Path, count: int) -> None:
    """A Deployment and a Service, and switches that each add a ConfigMap."""
    names = [f"feature{index}" for index in range(count)]
    _write(chart / "Chart.yaml", {"apiVersion": "v2", "name": "switches", "version": "1.0.0"})
    _write(chart / "values.yaml", {name: {"enabled": False} for name in names})
    _write(chart / "templates/web.yaml", _deployment("web"), _service("web"))
    for name in names:
        template = "{{- if .Values." + name + ".enabled }}\n" + json.dumps(_config_map(name)) + "\n{{- end }}\n"
        (chart / f"templates/{name}.yaml").write_text(template)


def chart_with_values(chart: Path, count: int) -> None:
    """A Deployment and a Service, and a ConfigMap for every four values: a `true`, a map, a text and a choice."""
    names = [f"part{index}" for index in range(count // 4)]
    defaults = {"enabled": True, "annotations": {}, "owner": "", "mode": "fast"}
    _write(chart / "Chart.yaml", {"apiVersion": "v2", "name": "values", "version": "1.0.0"})
    _write(chart / "values.yaml", dict.fromkeys(names, defaults))
    _write(chart / "templates/web.yaml", _deployment("web"), _service("web"))
    for name in names:
        (chart / f"templates/{name}.yaml").write_text(PART.replace("NAME", name))


def add_fault(chart: Path) -> None:
    """A Service that only an API server can tell is invalid."""
    _write(chart / "templates/fault.yaml", _object("v1", "Service", "fault") | {"spec": {"ports": [{"port": 70000}]}})


def _write(path: Path, *documents: Object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"---\n{json.dumps(document, indent=2)}\n" for document in documents))


def _object(api_version: str, kind: str, name: str) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}


def _deployment(name: str) -> Object:
    container = {"name": "web", "image": "busybox:1.35", "command": ["sleep", "3600"]}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return _object("apps/v1", "Deployment", name) | {"spec": spec}


def _service(name: str) -> Object:
    return _object("v1", "Service", name) | {"spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}


def _config_map(name: str) -> Object:
    return _object("v1", "ConfigMap", name) | {"data": {"name": name}}
