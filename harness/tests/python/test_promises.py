"""What users have from 0.1.0 still works. `cli/shards.rs` opens that release's JSON reports."""

import hashlib
import re

import test_docs
from conftest import ROOT, kubecompat

RELEASED = ROOT / "harness/tests/fixtures/released"
MANUAL = RELEASED / "manual.md"


def test_its_scenarios_snapshots_and_matrices_are_among_those_that_the_tests_run():
    """So each run of the bundled scenarios and the fixtures is a run of that release's files.

    Before one of them may change, it needs a copy among the fixtures, and the changelog an upgrade step.
    """
    listed = [line.split("  ") for line in (RELEASED / "files.sha256").read_text().splitlines()]
    assert len(listed) > 300
    assert [name for own, name in listed if hashlib.sha256((ROOT / name).read_bytes()).hexdigest() != own] == []


def test_its_examples_and_command_lines_are_still_valid():
    test_docs.test_scenarios_are_valid(MANUAL)
    test_docs.test_matrices_are_valid(MANUAL)
    test_docs.test_command_lines_use_what_the_help_has(MANUAL)


def test_its_variables_and_rules_are_still_known():
    lists = dict(re.findall(r"^(Variables|Rules): (.*)", MANUAL.read_text(), re.MULTILINE))
    helps, rules = test_docs.help_of("run") + test_docs.help_of("gate"), kubecompat("explain").stdout.split()
    assert [name for name in lists["Variables"].split(", ") if name not in helps] == []
    assert [rule for rule in lists["Rules"].split(", ") if rule not in rules] == []
