"""The examples, commands and links of the docs are not stale."""

import functools
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from conftest import ROOT, faults, kubecompat, schema
from markdown_it import MarkdownIt
from markdown_it.token import Token

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

SCENARIO, MATRIX = schema("scenario"), schema("matrix")
STEPS = {shape["required"][0] for shape in SCENARIO["definitions"]["step"]["anyOf"]}

# Our program where a command can start: at the head of a line or of a CI file's entry, or after a shell's operator.
INVOCATION = re.compile(
    r"(?:^\s*(?:\$ |- )?(?:(?:run|script): )?|[|&;] |[$<]\()(?:sudo (?:-\w+ )*|\w+=\S* )*"
    r"(?:(?:[\w./]*/)?kubecompat|cargo run(?: --?[a-z]+)* --)(?= |$)(.*)",
    re.MULTILINE,
)


@functools.cache
def tokens(page: Path) -> list[Token]:
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or []))]


def fences(page: Path, *languages: str) -> Iterator[Token]:
    return (token for token in tokens(page) if token.type == "fence" and token.info in languages)


def as_scenario(document: object) -> dict | None:
    """A whole scenario from one, from some of its keys or from a list of steps. None for other YAML."""
    if isinstance(document, list):
        is_ours = any(isinstance(item, dict) and item.keys() & STEPS for item in document)
        is_workflow = any(isinstance(item, dict) and item.keys() & {"uses", "name", "shell"} for item in document)
        return {"steps": document} if is_ours and not is_workflow else None
    if not isinstance(document, dict) or "apiVersion" in document or not document.keys() & SCENARIO["properties"]:
        return None
    if isinstance(document.get("steps"), list) and any("uses" in step for step in document["steps"]):
        return None
    return {"steps": [{"run": "true"}], **document}


@each_page
def test_scenarios_are_valid(page: Path) -> None:
    # A chart's template is no YAML until it is rendered.
    for fence in (fence for fence in fences(page, "yaml", "yml") if "{{" not in fence.content):
        for scenario in filter(None, map(as_scenario, yaml.safe_load_all(fence.content))):
            assert faults(SCENARIO, scenario) == [], fence.content


@each_page
def test_matrices_are_valid(page: Path) -> None:
    for fence in fences(page, "toml"):
        document = tomllib.loads(fence.content)
        is_cargos = document.keys() & {"package", "dependencies", "dev-dependencies", "test"}
        if not is_cargos and "nextest.toml" not in fence.content:
            assert faults(MATRIX, {"k8s": ["1.34"], **document}) == [], fence.content


@functools.cache
def help_of(*command: str) -> str:
    return kubecompat(*command, "--help").stdout


@functools.cache
def scenario_names() -> list[str]:
    """Those of this repository, and those that the docs have the reader write."""
    files = [file.relative_to(ROOT).as_posix() for file in ROOT.glob("scenarios/**/scenario.yaml")]
    text = "\n".join([*files, *(page.read_text(encoding="utf-8") for page in PAGES)])
    return re.findall(r"scenarios/(\S+)/scenario\.yaml", text)


def command_faults(arguments: str) -> list[str]:
    lexer = shlex.shlex(re.sub(r"\$\{\{.*?\}\}|\$\([^)]*\)", "X", arguments), posix=True, punctuation_chars="|&;)")
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        # What follows `--` is the command that `exec` runs.
        if not word.strip("|&;)") or word == "--":
            break
        words.append(word)
    commands = re.findall(r"^  ([a-z-]+)  ", help_of().partition("Commands:")[2].partition("\n\n")[0], re.MULTILINE)
    command = [word for word in words[:1] if word in commands]
    flags = re.findall(r"^ {2,6}(?:(-\w), )?(--[\w-]+)", help_of(*command), re.MULTILINE)
    known = {flag for spellings in flags for flag in spellings}
    used = [word.partition("=")[0] if word[1] == "-" else word[:2] for word in words if re.match(r"--?[a-zA-Z]", word)]
    unknown = [flag for flag in used if flag not in known]
    # Any other first word is a filter. One that could be a command must select a scenario, or it is a stale command.
    if words and not command and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        unknown += [] if any(words[0] in name for name in scenario_names()) else words[:1]
    return unknown


def invocations(text: str) -> Iterator[str]:
    for match in INVOCATION.finditer(text.replace("\\\n", " ")):
        yield match[1]
        yield from invocations(match[1].lstrip().partition(" ")[2])


@each_page
def test_command_lines_use_what_the_help_has(page: Path) -> None:
    code = [token.content for token in tokens(page) if token.type == "code_inline"]
    code += [fence.content for fence in fences(page, "sh", "bash", "shell", "yaml", "yml")]
    code += [
        line for fence in fences(page, "console", "") for line in re.findall(r"^\$ .*", fence.content, re.MULTILINE)
    ]
    found = {line: command_faults(line) for text in code for line in invocations(text)}
    assert {line: unknown for line, unknown in found.items() if unknown} == {}


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("helm template . --debug | kubecompat gate - -j2 --k8s=1.34 | tee --append log  # --no", []),
        ("- run: kubecompat merge reports --k8s ${{ matrix.k8s }}", ["--k8s"]),
        ("A=b cargo run --release -- gate \\\n --update", ["--update"]),
        ("kubecompat fetch && kubecompat gatekeep", ["gatekeep"]),
    ],
)
def test_a_stale_command_line_is_found(line: str, unknown: list[str]) -> None:
    arguments = list(invocations(line))
    assert arguments
    assert [word for text in arguments for word in command_faults(text)] == unknown


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    found: set[str] = set()
    for opening, inline in zip(tokens(page), tokens(page)[1:]):
        if opening.type == "heading_open":
            text = "".join(child.content for child in inline.children or [])
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(next(name for n in range(100) if (name := f"{slug}-{n}" if n else slug) not in found))
    return found


@each_page
def test_relative_links_resolve(page: Path) -> None:
    def resolves(link: str) -> bool:
        address = urlsplit(link)
        target = page.parent / unquote(address.path) if address.path else page
        has_anchor = address.fragment and target.suffix == ".md"
        return bool(address.scheme) or (target.exists() and (not has_anchor or address.fragment in anchors(target)))

    links = [str(token.attrs[key]) for token in tokens(page) for key in ("href", "src") if key in token.attrs]
    assert [link for link in links if not resolves(link)] == []
