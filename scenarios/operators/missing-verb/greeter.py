"""Writes a greeting into each ConfigMap that asks for one, once, and exits."""

import argparse
import os
import sys

from cluster import call

parser = argparse.ArgumentParser()
parser.add_argument("--selector", required=True)
maps = f"/api/v1/namespaces/{os.environ['POD_NAMESPACE']}/configmaps"

_, found = call("GET", f"{maps}?labelSelector={parser.parse_args().selector}")
for item in found["items"]:
    status, answer = call("PATCH", f"{maps}/{item['metadata']['name']}", {"data": {"greeting": os.environ["GREETING"]}})
    if status != 200:
        sys.exit(answer["message"])
