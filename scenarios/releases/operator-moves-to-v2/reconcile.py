"""Makes an HPA anew for each App, in the autoscaling version in its argument, with the App's metrics as written."""

import os
import sys

from cluster import call

namespace = os.environ["POD_NAMESPACE"]
autoscalers = f"/apis/autoscaling/{sys.argv[1]}/namespaces/{namespace}/horizontalpodautoscalers"

for app in call("GET", f"/apis/example.com/v1/namespaces/{namespace}/apps")[1]["items"]:
    name = app["metadata"]["name"]
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": target, "maxReplicas": 5, "metrics": app["spec"]["metrics"]}
    call("DELETE", f"{autoscalers}/{name}")
    status, answer = call("POST", autoscalers, {"metadata": {"name": name}, "spec": spec})
    if status != 201:
        print(answer["message"])
        # The exit code tells a refused spec from an API that is not there.
        sys.exit(22 if status == 422 else 1)
