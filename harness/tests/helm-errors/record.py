#!/usr/bin/env python3
"""Records what Helm 3 and Helm 4 print when they fail, so that the parser is tested on their real words.

Run it from the repository's root. With names of situations as arguments, it records only those.
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BINARY = os.environ.get("KUBECOMPAT_BINARY", "target/debug/kubecompat")
CLUSTER = ["--k8s", "1.34", "--backend", "process"]
CHART = "apiVersion: v2\nname: demo\nversion: 1.0.0\n"
INSTALL, UPGRADE, ROLLBACK = "helm install demo old", "helm upgrade demo new", "helm rollback demo 1"
# Both Helms share one cluster, so what has no namespace carries the namespace in its name.
NAMESPACE = "{{ .Release.Namespace }}"
GROUP = f"{NAMESPACE}.example.com"
ESTABLISHED = "kubectl wait --for=condition=Established crd/widgets.$NAMESPACE.example.com"


@dataclass(frozen=True)
class Situation:
    """The last step is the one to record, and the steps before it must succeed."""

    old: str = ""
    new: str = ""
    steps: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)


def manifest(api: str, kind: str, body: str, name: str = "web", annotations: str = "") -> str:
    metadata = f"  name: {name}\n" + (f"  annotations: {{ {annotations} }}\n" if annotations else "")
    return f"---\napiVersion: {api}\nkind: {kind}\nmetadata:\n{metadata}{body}\n"


def config(value: str = "fast", name: str = "web", annotations: str = "") -> str:
    return manifest("v1", "ConfigMap", f"data:\n  mode: {value}", name, annotations)


def service(spec: str = "", port: str = "port: 443", name: str = "web") -> str:
    return manifest("v1", "Service", f"spec:\n  selector: {{ app: web }}\n  ports: [{{ {port} }}]\n  {spec}", name)


def workload(spec: str = "", app: str = "web", kind: str = "Deployment") -> str:
    pod = f"{{ metadata: {{ labels: {{ app: {app} }} }}, spec: {{ containers: [{{ name: app, image: app }}] }} }}"
    selector = f"{{ matchLabels: {{ app: {app} }} }}"
    return manifest("apps/v1", kind, f"spec:\n  selector: {selector}\n  template: {pod}\n  {spec}")


def job(tag: int = 1, spec: str = "", annotations: str = "") -> str:
    pod = f"{{ spec: {{ restartPolicy: Never, containers: [{{ name: app, image: 'example.com/app:{tag}' }}] }} }}"
    return manifest("batch/v1", "Job", f"spec:\n  template: {pod}\n  {spec}", "migrate", annotations)


def crd(*versions: str) -> str:
    """The last version is the one that is stored."""
    schema = {"openAPIV3Schema": {"type": "object"}}
    listed = [{"name": name, "served": True, "storage": name == versions[-1], "schema": schema} for name in versions]
    spec = {"group": GROUP, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": listed}
    body = f"spec: {json.dumps(spec)}"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", body, f"widgets.{GROUP}")


def webhook(**client: str) -> str:
    hook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["limitranges"]}],
        "clientConfig": {"service": {"name": "web", "namespace": NAMESPACE}, **client},
    }
    body = f"webhooks: {json.dumps([hook])}"
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", body, NAMESPACE)


def install(template: str, files: dict[str, str] | None = None) -> Situation:
    return Situation(template, steps=(INSTALL,), files=files or {})


def upgrade(old: str, new: str, *between: str) -> Situation:
    return Situation(old, new, (INSTALL, *between, UPGRADE))


SCHEMA = '{"required": ["host"], "properties": {"replicas": {"type": "integer"}}}'
INJECT = shlex.quote('[{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "aW5qZWN0ZWQ="}]')
# Hashes hardly compress, so these overflow the release's Secret although each ConfigMap fits.
TABLE = '{{ range until 3000 }}{{ printf "%d-%d" $n . | sha256sum }}{{ end }}'
# The server learns of a webhook a moment after it is stored, so only the next Helm command is sure to meet it.
GUARDED = service() + webhook()
SITUATIONS = {
    "required-value": install(config('{{ required "mode is required" .Values.mode }}')),
    "fail-multiline": install(config(r'{{ fail "\nVALUES ARE WRONG:\n  mode: set it\n\n  host: set it too" }}')),
    "values-schema": install(config(), {"old/values.schema.json": SCHEMA, "old/values.yaml": "replicas: two\n"}),
    "kube-version": install(config(), {"old/Chart.yaml": CHART + "kubeVersion: <1.20.0-0\n"}),
    "broken-yaml": install(config("fast: slow")),
    "nil-pointer": install(config("{{ .Values.image.tag }}")),
    "undefined-include": install(config('{{ include "demo.missing" . }}')),
    "dot-in-range": install(config('{{ range list "a" }}{{ .Values.mode }}{{ end }}')),
    "parse-error": install(config("{{ nosuch .Values.mode }}")),
    "kind-not-served": install(manifest("policy/v1beta1", "PodDisruptionBudget", "spec: { minAvailable: 1 }")),
    "invalid-object": install(service(port="port: 70000")),
    "two-invalid-objects": install(service(port="port: 70000") + workload("replicas: -1")),
    "unknown-field": install(workload("replica: 2")),
    "immutable-selector": upgrade(workload(), workload(app="other")),
    "immutable-job": upgrade(job(1), job(2)),
    "statefulset-update": upgrade(*(workload(f"serviceName: {name}", kind="StatefulSet") for name in ("a", "b"))),
    "service-made-headless": upgrade(service(), service("clusterIP: None")),
    "strategy-recreate": upgrade(workload(), workload("strategy: { type: Recreate }")),
    "node-port-taken": Situation(
        service("type: NodePort", "port: 80, nodePort: 3008$MAJOR", "{{ .Release.Name }}"),
        steps=("helm install first old", INSTALL),
    ),
    "replicas-conflict": upgrade(
        workload("replicas: 1"), workload("replicas: 1"), "kubectl scale deployment/web --replicas=3"
    ),
    "ca-bundle-conflict": upgrade(
        webhook(caBundle="Cg=="),
        webhook(caBundle="Cg=="),
        f"kubectl patch validatingwebhookconfiguration $NAMESPACE --field-manager=cainjector --type=json -p {INJECT}",
    ),
    "not-adopted": Situation(config(), steps=("kubectl create configmap web", INSTALL)),
    "hook-exists": upgrade(
        config(annotations="helm.sh/hook: pre-install"),
        config(annotations="helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed"),
    ),
    # A suspended Job never ends, whatever runs the cluster's pods.
    "hook-timeout": Situation(
        job(spec="suspend: true", annotations="helm.sh/hook: pre-install"), steps=(f"{INSTALL} --timeout=3s",)
    ),
    "webhook-down": upgrade(GUARDED, GUARDED + manifest("v1", "LimitRange", "", "web", "helm.sh/hook: post-upgrade")),
    "release-too-big": install("{{ range $n := until 10 }}\n" + config(TABLE, "table-{{ $n }}") + "{{ end }}"),
    "stored-versions": Situation(crd("v1"), crd("v1", "v2"), (INSTALL, ESTABLISHED, UPGRADE, ROLLBACK)),
    "kept-object-rollback": Situation(
        service() + config(annotations="helm.sh/resource-policy: keep"), service(), (INSTALL, UPGRADE, ROLLBACK)
    ),
    "stranded-release": Situation(
        manifest(f"{GROUP}/v1", "Widget", ""),
        config(),
        ("helm install crds crds", ESTABLISHED, INSTALL, "kubectl delete crd/widgets.$NAMESPACE.example.com", UPGRADE),
        {"crds/Chart.yaml": CHART, "crds/templates/crd.yaml": crd("v1")},
    ),
    "name-in-use": Situation(config(), steps=(INSTALL, INSTALL)),
    "no-such-release": Situation(new=config(), steps=(UPGRADE,)),
    "cluster-unreachable": Situation(config(), steps=(f"{INSTALL} --kube-apiserver=https://127.0.0.1:$CLOSED_PORT",)),
}


def fetch() -> dict[str, Path]:
    """Gives each program under its name and major version, such as `helm3`."""
    listed = subprocess.check_output([BINARY, "fetch", *CLUSTER, "--helm", "3,4"], text=True)
    found = re.findall(r"^(helm|kubectl) (\d+)\.\S+ \(.*?\) in (.+)$", listed, re.MULTILINE)
    return {name + major: Path(folder, name) for name, major, folder in found}


@contextmanager
def cluster() -> Iterator[str]:
    """Gives the path of the cluster's kubeconfig."""
    with subprocess.Popen([BINARY, "up", *CLUSTER], stdout=subprocess.PIPE, text=True) as up:
        try:
            line = next((line for line in up.stdout or () if line.startswith("export KUBECONFIG=")), None)
            if line is None:
                sys.exit("the cluster did not start")
            yield shlex.split(line)[1].removeprefix("KUBECONFIG=")
        finally:
            up.terminate()


def record(name: str, major: int, programs: dict[str, Path], kubeconfig: str) -> None:
    situation, namespace = SITUATIONS[name], f"{name}-helm{major}"
    # A port that is bound and not listening refuses connections, and no other program can take it meanwhile.
    with tempfile.TemporaryDirectory() as home, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))

        def filled(text: str) -> str:
            port = str(closed.getsockname()[1])
            return text.replace("$NAMESPACE", namespace).replace("$MAJOR", str(major)).replace("$CLOSED_PORT", port)

        def run(step: str) -> subprocess.CompletedProcess[bytes]:
            program, *arguments = shlex.split(filled(step))
            binary = programs[f"helm{major}" if program == "helm" else "kubectl1"]
            homes = {f"HELM_{kind}_HOME": f"{home}/{kind.lower()}" for kind in ("CACHE", "CONFIG", "DATA")}
            env = {"HOME": home, "KUBECONFIG": kubeconfig, **homes}
            command = [str(binary), "--namespace", namespace, *arguments]
            return subprocess.run(command, cwd=home, env=env, capture_output=True, timeout=120, check=False)

        files = {"old/Chart.yaml": CHART, "old/templates/app.yaml": situation.old}
        files |= {"new/Chart.yaml": CHART, "new/templates/app.yaml": situation.new}
        for relative, text in (files | situation.files).items():
            Path(home, relative).parent.mkdir(parents=True, exist_ok=True)
            Path(home, relative).write_text(filled(text))
        for step in ("kubectl create namespace $NAMESPACE", *situation.steps[:-1]):
            if (ran := run(step)).returncode:
                sys.exit(f"{namespace}: `{step}` failed too early:\n{ran.stderr.decode()}")
        ran = run(situation.steps[-1])
        if any(path.encode() in ran.stderr for path in (home, kubeconfig, str(programs[f"helm{major}"]))):
            sys.exit(f"{namespace}: the message holds a local path:\n{ran.stderr.decode()}")
    target = HERE / f"{name}.helm{major}.txt"
    if ran.returncode:
        target.write_bytes(ran.stderr)
    else:
        target.unlink(missing_ok=True)
        print(f"{name}: Helm {major} does not fail")


def main() -> None:
    names = sys.argv[1:] or list(SITUATIONS)
    if unknown := [name for name in names if name not in SITUATIONS]:
        sys.exit(f"no such situation: {', '.join(unknown)}")
    programs = fetch()
    with cluster() as kubeconfig:
        for name in names:
            for major in (3, 4):
                record(name, major, programs, kubeconfig)


if __name__ == "__main__":
    main()
