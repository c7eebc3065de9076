"""Times a stock kind cluster, with the node image and the Docker network that kubecompat would use."""

import re
import secrets
import tempfile
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from commands import Argv, Failure, Sample, environment, run
from tool import ROOT, Tool

SELF_BUILT = "kubecompat/node"
NETWORK = "kubecompat"
PUBLISHED = ROOT / "harness/src/cluster/kind/image.rs"

# Runs in a node, and gives containerd an image that only succeeds under each name in its arguments.
STAND_IN = r"""
cd "$(mktemp -d)"
tar -chf layer.tar /bin/true $(ldd /bin/true | grep -o '/[^ ]*')
printf '{ "architecture": "%s", "os": "linux", "config": { "Entrypoint": ["/bin/true"] },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:%s"] } }' \
  "$(dpkg --print-architecture)" "$(sha256sum layer.tar | cut -d' ' -f1)" >config.json
echo '[{ "Config": "config.json", "RepoTags": ["example.com/stand-in:1"], "Layers": ["layer.tar"] }]' >manifest.json
tar -c config.json manifest.json layer.tar | ctr --namespace k8s.io images import -
ctr --namespace k8s.io images tag example.com/stand-in:1 "$@"
"""


@dataclass(frozen=True)
class Kind:
    program: Path
    image: str

    @property
    def is_self_built(self) -> bool:
        return self.image.startswith(SELF_BUILT)

    def measure(self, work: Iterable[Argv] = (), stand_ins: Collection[str] = ()) -> Sample:
        """Creates a ready cluster, runs the commands against it, and deletes it. Adding the images is not timed."""
        name = f"bench-{secrets.token_hex(5)}"
        with tempfile.TemporaryDirectory(prefix="bench-kind-") as folder:
            env = environment() | {
                "KIND_EXPERIMENTAL_PROVIDER": "docker",
                "KUBECONFIG": f"{folder}/kind.conf",
                "KUBECACHEDIR": f"{folder}/cache",
            }
            if self.is_self_built:
                env["KIND_EXPERIMENTAL_DOCKER_NETWORK"] = NETWORK
            create: Argv = [self.program, "create", "cluster", "--name", name, "--image", self.image, "--wait", "5m"]
            start = time.monotonic()
            try:
                # kind only warns of this.
                if "Timed out waiting for Ready" in run(create, env=env).stderr:
                    raise Failure(f"the kind cluster of {self.image} did not become ready")
                if stand_ins:
                    # The runtime looks an image with a digest up without its tag.
                    names = {re.sub(r":[^/@]+@", "@", image) for image in stand_ins}
                    script: Argv = ["docker", "exec", f"{name}-control-plane", "bash", "-ec", STAND_IN, "bash", *names]
                    start += run(script).sample.seconds
                for command in work:
                    run(command, env=env)
            finally:
                run([self.program, "delete", "cluster", "--name", name], env=env)
            return Sample(time.monotonic() - start)


def prepare(tool: Tool, k8s: str) -> Kind:
    """`fetch` checks the host and gets both the image and kind, but names neither, so they are looked up here."""
    sources = tool.fetch("--k8s", k8s, "--backend", "kind")["kubernetes"].parents[1]
    tags = run(["docker", "image", "ls", "--format={{.Tag}}", SELF_BUILT]).stdout
    if patches := re.findall(rf"^v{re.escape(k8s)}\.(\d+)$", tags, re.MULTILINE):
        image, release = f"{SELF_BUILT}:v{k8s}.{max(map(int, patches))}", "*"
        if NETWORK not in run(["docker", "network", "ls", "--format={{.Name}}"]).stdout.split():
            run(["docker", "network", "create", "--opt=com.docker.network.bridge.enable_ip_masquerade=false", NETWORK])
    elif row := re.search(rf'\({k8s.removeprefix("1.")}, (\d+), (\d+), "(\w{{64}})"\)', PUBLISHED.read_text()):
        image, release = f"kindest/node:v{k8s}.{row[1]}@sha256:{row[3]}", f"0.{row[2]}.0"
    else:
        raise Failure(f"there is no node image for {k8s}")
    found = list(sources.glob(f"*/kind-{release}/kind"))
    if not found:
        raise Failure(f"`kubecompat fetch --backend kind` left no kind in {sources}")
    return Kind(max(found, key=lambda path: [int(part) for part in re.findall(r"\d+", path.parent.name)]), image)
