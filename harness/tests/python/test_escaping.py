"""Whatever a name or a message holds stays text in every format."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import kubecompat, report_flags
from lxml import etree, html
from markdown_it import MarkdownIt

MARKUP = [
    "<script>alert(1)</script>",
    "]]>",
    "a|b",
    '" onclick="alert(1)',
    "</pre><img src=x>",
    "[link](x) *bold* `code` &amp;",
    "::error::forged",
    "##[error]forged",
]
TEXT = "\n".join([*MARKUP, "", "```", "# heading", "\r::warning::forged", "\x1b[31m\x00"])
NAME = "::notice::forged " + " ".join(MARKUP)
NAMES = {"name", "chart", "object", "namespace", "file", "field", "folder", "server", "source", "variants"}
MESSAGES = {"reason", "message", "fix", "reproduce", "diff", "notes", "calls", "helm-command", "rendered", "text"}
NAMES |= {"summary", "rights", "images", "values-added"}


def spoil(value: object, key: str = "") -> object:
    """Adds the markup to every name and message of a report."""
    if isinstance(value, dict):
        return {key: spoil(child, key) for key, child in value.items()}
    if isinstance(value, list):
        return [spoil(child, key) for child in value]
    if isinstance(value, str) and key in NAMES | MESSAGES:
        return f"{NAME} {value}" if key in NAMES else f"{TEXT}\n{value}"
    return value


def render(report: object, folder: Path) -> Path:
    """Every format, and the `log` and `summary` of a job on GitHub."""
    (folder / "input").write_text(json.dumps(report))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    done = kubecompat("merge", "input", *report_flags(folder), cwd=folder, **github)
    assert done.returncode == 1, done.stderr
    (folder / "log").write_text(done.stdout + done.stderr, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def plain(merged_reports: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return render(json.loads((merged_reports / "json").read_bytes()), tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def spoilt(merged_reports: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return render(spoil(json.loads((merged_reports / "json").read_bytes())), tmp_path_factory.mktemp("spoilt"))


def outline(tree: etree._Element) -> list[tuple[str, list[str]]]:
    """The elements and their attributes' names, less the lines of a diff."""
    return [(node.tag, sorted(node.attrib)) for node in tree.iter() if not node.xpath("parent::pre[@class='diff']")]


def markdown(file: Path) -> etree._Element:
    return html.fromstring(MarkdownIt("commonmark").enable("table").render(file.read_text(encoding="utf-8")))


PARSERS = {
    "html": lambda file: html.parse(file).getroot(),
    "junit": lambda file: etree.parse(file).getroot(),
    "markdown": markdown,
    "summary": markdown,
}


@pytest.mark.parametrize("name", PARSERS)
def test_markup_adds_no_element_and_is_shown_as_written(plain: Path, spoilt: Path, name: str) -> None:
    tree = PARSERS[name](spoilt / name)
    assert outline(tree) == outline(PARSERS[name](plain / name))
    assert not tree.xpath("//script | //img")
    assert "\n".join(MARKUP) in "".join(tree.itertext())


@pytest.mark.parametrize("name", ["html", "markdown", "summary"])
def test_a_name_stays_in_its_cell(spoilt: Path, name: str) -> None:
    rows = PARSERS[name](spoilt / name).xpath("//tbody/tr")
    cells = [[cell.text_content().replace("\u200b", "") for cell in row] for row in rows]
    assert [name for name, _ in cells][:2] == [f"{NAME} app/helm3", f"{NAME} hook"]
    assert [outcome for _, outcome in cells][:2] in (["FAIL", "FAIL"], ["❌", "❌"])


@pytest.mark.parametrize("name", ["html", "markdown", "comment"])
def test_a_review_shows_its_diffs_as_text(review_reports: Path, tmp_path_factory: pytest.TempPathFactory, name: str) -> None:
    report = json.loads((review_reports / "json").read_bytes())
    assert report["fixed"] and report["gate"]["charts"][0]["changes"]
    assert {finding["status"] for finding in report["findings"]} == {"new", "existing"}
    parse = PARSERS.get(name, markdown)
    plain, spoilt = (parse(render(own, tmp_path_factory.mktemp(name)) / name) for own in (report, spoil(report)))
    assert outline(spoilt) == outline(plain) and not spoilt.xpath("//script | //img")
    assert any("\n".join(MARKUP) in own.text_content() for own in spoilt.xpath("//details/pre[@class='diff'] | //code"))


def test_junit_keeps_a_name(spoilt: Path) -> None:
    assert f"{NAME} hook" in etree.parse(spoilt / "junit").xpath("//testcase/@name")


def commands(folder: Path) -> list[str]:
    """The lines that GitHub's runner obeys: `::` after any indentation, and the older `##[` anywhere."""
    lines = re.split(r"[\r\n]", (folder / "log").read_text(encoding="utf-8"))
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def test_the_log_holds_no_command_but_the_annotations(plain: Path, spoilt: Path) -> None:
    for folder in (plain, spoilt):
        shapes = [re.fullmatch(r"::(\w+) file=[^:,]+,line=\d+,title=[^:,]+::.+", line) for line in commands(folder)]
        assert [shape and shape[1] for shape in shapes] == ["error", "error", "warning"], commands(folder)


def test_an_annotation_keeps_its_message(spoilt: Path) -> None:
    for line in commands(spoilt):
        assert "\n".join(MARKUP) in unquote(line.split("::", 2)[2]).replace("\u200b", "")
