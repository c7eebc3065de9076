"""A client for the API server, from the kubeconfig that a served program is given."""

import base64
import json
import os
import ssl
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
_cluster = _config["clusters"][0]["cluster"]
_tls = ssl.create_default_context(cadata=base64.b64decode(_cluster["certificate-authority-data"]).decode())
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=_tls))


def call(method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
    """The status and the answer. A PATCH is a merge patch."""
    headers = {
        "Authorization": f"Bearer {_config['users'][0]['user']['token']}",
        "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
    }
    data = None if body is None else json.dumps(body).encode()
    try:
        with _opener.open(urllib.request.Request(_cluster["server"] + path, data, headers, method=method)) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, {"message": error.read().decode()}
