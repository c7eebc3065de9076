"""Registers itself for the AdmissionReview version in its argument, and then labels each new pod."""

import base64
import json
import os
import sys
from pathlib import Path

from cluster import call
from review_server import Json, serve

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def label(request: Json) -> Json:
    patch = [{"op": "add", "path": "/metadata/labels", "value": {"injected": "true"}}]
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded(json.dumps(patch))}


webhook = {
    "name": "injector.example.com",
    "admissionReviewVersions": [sys.argv[1]],
    "clientConfig": {
        "caBundle": encoded(Path(os.environ["CA_FILE"]).read_text()),
        "service": {"namespace": os.environ["POD_NAMESPACE"], "name": "injector"},
    },
    "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
    "sideEffects": "None",
}
call("DELETE", f"{CONFIGURATIONS}/injector")
status, answer = call("POST", CONFIGURATIONS, {"metadata": {"name": "injector"}, "webhooks": [webhook]})
if status != 201:
    sys.exit(answer["message"])
serve(label)
