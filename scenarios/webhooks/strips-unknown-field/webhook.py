"""Adds a variable to a pod's container. Like a webhook built on old types, it writes back only the fields it knows."""

import base64
import json

from review_server import Json, serve

KNOWN = {"name", "image", "command", "env", "imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"}


def mutate(request: Json) -> Json:
    container = request["object"]["spec"]["containers"][0]
    rewritten = {key: value for key, value in container.items() if key in KNOWN}
    rewritten["env"] = [{"name": "INJECTED", "value": "yes"}]
    patch = [{"op": "replace", "path": "/spec/containers/0", "value": rewritten}]
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}


serve(mutate)
