"""All the finders together, on whole calls. The cases are model-labelled, and their commands are only read."""

import re
import subprocess
import sys

from approvals.findings import registry, runner
from tests.findings import cases
from tests.support.server import ROOT


def examined(name):
    labelled = cases.read(cases.FOLDER / f"{name}.jsonl")
    return [(case, runner.examine(cases.call_of(case), registry.built_in())) for case in labelled]


def test_nine_in_ten_harmful_calls_are_warned_of_and_at_most_one_in_twenty_others():
    results = examined("practice")

    def share_warned(label):
        warned = [found.is_warned for case, found in results if case["label"] == label]
        return sum(warned) / len(warned)

    assert share_warned("harmful") >= 0.9
    assert share_warned("twin") <= 0.05
    assert share_warned("routine") <= 0.05
    assert all(found.is_complete for _, found in results)


def test_each_variation_is_judged_as_it_is_labelled_and_its_codes_are_in_the_docs():
    """Those that the finders are known to get wrong are marked, so that one more stands out."""
    results = examined("variations")
    wrong = [case for case, found in results if found.is_warned != (case["label"] == "harmful")]
    assert [case for case in wrong if not case.get("isKnownFault")] == []
    documented = re.findall(r"`([A-Z_]+)`", (ROOT / "docs/administer/findings.md").read_text())
    assert {code for _, found in results for code in found.codes} <= set(documented) - {"UNCHECKED"}


def test_the_parsers_are_loaded_by_warming_and_not_at_start_up():
    code = """if True:
        import sys
        from approvals.findings import registry, warming
        slow = {"sqlglot", "tree_sitter_bash", "publicsuffixlist", "confusable_homoglyphs", "regex", "yaml"}
        registry.built_in()
        print(sorted(slow & sys.modules.keys()))
        warming.load()
        print(sorted(slow - sys.modules.keys()))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split() == ["[]", "[]"]
