"""The action's comment on a pull request, against a stand-in for GitHub's API on loopback."""

import http.server
import json
import threading
from urllib.parse import parse_qs, urlparse

import pytest
from test_workflows import Runner, write

ISSUES = "/repos/example/charts/issues"
# It stands for the tool, and writes its other arguments as the report.
TOOL = """#!/bin/sh
[ "$1" != --version ] || exit 0
file=${2#--report=comment=}
shift 2
printf %s "$*" > "$file"
[ "$1" = passed ]
"""


class Api(http.server.BaseHTTPRequestHandler):
    def answer(self):
        comments, url = self.server.comments, urlparse(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", "0"))) or "null")
        if self.headers["Authorization"] != "Bearer the-token":
            return 401, {}
        if url.path == "/user":
            return (200, self.server.user) if self.server.user["type"] == "User" else (403, {})
        if self.command == "GET" and url.path == f"{ISSUES}/7/comments":
            start = 100 * (int(parse_qs(url.query)["page"][0]) - 1)
            return 200, comments[start : start + 100]
        if self.server.refusal:
            return self.server.refusal, {}
        if self.command == "POST" and url.path == f"{ISSUES}/7/comments":
            comments.append({"id": len(comments), "user": self.server.user, **sent})
            return 201, {}
        if self.command == "PATCH" and url.path.startswith(f"{ISSUES}/comments/"):
            comments[int(url.path.rsplit("/", 1)[1])].update(sent)
            return 200, {}
        return 500, {}

    def do_GET(self):
        status, body = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_GET


@pytest.fixture
def api():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.comments, server.refusal, server.user = [], None, {"login": "github-actions[bot]", "type": "Bot"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(api, tmp_path):
    """Gives whether the job passed, and its log."""
    tools = write(tmp_path / "tools", {"kubecompat": TOOL}, 0o755)

    def run(args, number=7, **inputs):
        event = write(tmp_path, {"event.json": json.dumps({"pull_request": {"number": number}})}) / "event.json"
        github = {"GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}", "GITHUB_REPOSITORY": "example/charts"}
        runner = Runner(tmp_path, tmp_path / "artifacts", [tools], GITHUB_EVENT_PATH=str(event), **github)
        return runner.action(install="path", comment="true", args=args, **inputs)[0], runner.log

    return run


def texts(api):
    return [comment["body"].split("\n", 1)[-1] for comment in api.comments]


@pytest.mark.parametrize("kind", ["Bot", "User"])
def test_it_posts_once_and_then_updates_only_its_own(api, run, kind):
    api.user["type"] = kind
    assert not run("""'failed "$(date)" \\ é'""")[0]
    assert texts(api) == ['failed "$(date)" \\ é']

    # A stranger has copied the marker, and the action's own comment is on the second page.
    own, stranger = api.comments.pop(), {"login": "stranger", "type": "User"}
    api.comments += [own | {"id": at, "user": stranger} for at in range(100)] + [own | {"id": 100}]
    assert run("passed")[0]
    assert texts(api)[99:] == ['failed "$(date)" \\ é', "passed"]
    assert run("passed", **{"comment-key": "another"})[0] and len(api.comments) == 102


def test_a_run_with_no_report_takes_back_the_last_verdict(api, run):
    assert run("passed")[0] and not run("")[0]
    [text] = texts(api)
    assert "could not finish" in text


@pytest.mark.parametrize(("status", "warns"), [(403, False), (404, False), (500, True)])
def test_a_refusal_does_not_change_the_verdict(api, run, status, warns):
    api.refusal = status
    passed, log = run("passed")
    assert passed and "No comment was posted" in log and ("::" in log) == warns
    assert not run("failed")[0] and not api.comments


def test_a_push_gets_no_comment(api, run):
    assert run("passed", number=None)[0] and not api.comments
