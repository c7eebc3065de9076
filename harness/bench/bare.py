"""The bare start: etcd, the API server and the controller-manager, untuned but for a fast etcd election."""

import http.client
import json
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from commands import POLL, Failure, Sample, last_lines, run, started

DESCRIPTION = (
    "A bare start is etcd, the API server (with RBAC) and the controller-manager, untuned but for a fast etcd "
    "election, timed until the `default` ServiceAccount exists. Making its certificates and stopping it are not timed."
)

START_LIMIT = 120
# Sockets of these names in the private folder, since etcd 3.4 takes no path.
ETCD_CLIENT, ETCD_PEER = "localhost:0", "localhost:1"

ETCD = [
    "--data-dir=etcd",
    f"--listen-client-urls=unix://{ETCD_CLIENT}",
    f"--advertise-client-urls=unix://{ETCD_CLIENT}",
    f"--listen-peer-urls=unix://{ETCD_PEER}",
    f"--initial-advertise-peer-urls=unix://{ETCD_PEER}",
    f"--initial-cluster=default=unix://{ETCD_PEER}",
    "--heartbeat-interval=2",
    "--election-timeout=10",
]
API_SERVER = [
    f"--etcd-servers=unix://{ETCD_CLIENT}",
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    # Endpoints may not hold a loopback address.
    "--endpoint-reconciler-type=none",
    "--allow-privileged=true",
    "--authorization-mode=Node,RBAC",
    "--client-ca-file=ca.crt",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
    "--service-account-key-file=sa.pub",
    "--service-account-signing-key-file=sa.key",
    "--service-cluster-ip-range=10.96.0.0/16",
]
# From 1.22 it has no insecure port to switch off.
CONTROLLER_MANAGER = [
    "--kubeconfig=admin.conf",
    "--secure-port=0",
    "--root-ca-file=ca.crt",
    "--service-account-private-key-file=sa.key",
    # The default is a system folder, which it would make if it could.
    "--flex-volume-plugin-dir=flex-volumes",
]


@dataclass(frozen=True)
class ControlPlane:
    kubeconfig: Path
    start: Sample


def measure(programs: Mapping[str, Path]) -> Sample:
    with control_plane(programs) as plane:
        return plane.start


@contextmanager
def control_plane(programs: Mapping[str, Path]) -> Iterator[ControlPlane]:
    """Each program starts once the one before it answers, so that none sits out a retry's back-off."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-bare-")))
        _write_credentials(folder)
        port = _free_port()
        kubeconfig = _write_kubeconfig(folder, port)
        api = stack.enter_context(closing(_connection(folder, port)))
        children: dict[Path, subprocess.Popen[bytes]] = {}

        def launch(program: Path, flags: list[str], is_up: Callable[[], bool]) -> None:
            log = folder / f"{program.name}.log"
            with log.open("wb") as file:
                children[log] = stack.enter_context(started([program, *flags], file, file, folder, env={}))
            stack.callback(children[log].kill)
            while not is_up():
                for its_log, child in children.items():
                    if child.poll() is not None:
                        raise Failure(f"{its_log.stem} ended early\n{last_lines(its_log.read_text())}")
                if time.monotonic() > start + START_LIMIT:
                    raise Failure(f"{program.name} was not up in {START_LIMIT} s\n{last_lines(log.read_text())}")
                time.sleep(POLL)

        servers, account = programs["kubernetes"], "/api/v1/namespaces/default/serviceaccounts/default"
        start = time.monotonic()
        launch(programs["etcd"] / "etcd", ETCD, (folder / ETCD_CLIENT).exists)
        launch(servers / "kube-apiserver", [*API_SERVER, f"--secure-port={port}"], lambda: _has(api, "/readyz"))
        launch(servers / "kube-controller-manager", CONTROLLER_MANAGER, lambda: _has(api, account))
        yield ControlPlane(kubeconfig, Sample(time.monotonic() - start))


def _write_credentials(folder: Path) -> None:
    def openssl(arguments: str) -> None:
        run(["openssl", *arguments.split()], folder)

    for name in ("ca", "server", "admin", "sa"):
        openssl(f"ecparam -name prime256v1 -genkey -noout -out {name}.key")
    openssl("ec -in sa.key -pubout -out sa.pub")
    openssl("req -x509 -key ca.key -subj /CN=bench-ca -addext keyUsage=keyCertSign -days 1 -out ca.crt")
    for name, subject, extension in (
        ("server", "/CN=kube-apiserver", "subjectAltName=IP:127.0.0.1"),
        ("admin", "/O=system:masters/CN=admin", "extendedKeyUsage=clientAuth"),
    ):
        (folder / f"{name}.ext").write_text(extension)
        openssl(f"req -new -key {name}.key -subj {subject} -out {name}.csr")
        signer = "-CA ca.crt -CAkey ca.key -CAcreateserial"
        openssl(f"x509 -req -in {name}.csr {signer} -extfile {name}.ext -days 1 -out {name}.crt")


def _write_kubeconfig(folder: Path, port: int) -> Path:
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "ca.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "bare", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
        "contexts": [{"name": "bare", "context": {"cluster": "bare", "user": "admin"}}],
        "current-context": "bare",
    }
    path = folder / "admin.conf"
    path.write_text(json.dumps(config))
    return path


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _connection(folder: Path, port: int) -> http.client.HTTPSConnection:
    context = ssl.create_default_context(cafile=folder / "ca.crt")
    context.load_cert_chain(folder / "admin.crt", folder / "admin.key")
    return http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)


def _has(api: http.client.HTTPSConnection, path: str) -> bool:
    try:
        api.request("GET", path)
        response = api.getresponse()
        response.read()
    except (OSError, http.client.HTTPException):
        api.close()
        return False
    return response.status == 200
