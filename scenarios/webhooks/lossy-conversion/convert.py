"""Converts Widgets. v1 has room for one colour only, and the others are kept nowhere."""

from review_server import Json, serve


def convert(widget: Json, api_version: str) -> Json:
    spec = widget.get("spec", {})
    if api_version.endswith("/v1"):
        spec = {"colour": spec["colours"][0]} if spec.get("colours") else {}
    else:
        spec = {"colours": [spec["colour"]]} if "colour" in spec else {}
    return {**widget, "apiVersion": api_version, "spec": spec}


def answer(request: Json) -> Json:
    converted = [convert(widget, request["desiredAPIVersion"]) for widget in request["objects"]]
    return {"result": {"status": "Success"}, "convertedObjects": converted}


serve(answer)
