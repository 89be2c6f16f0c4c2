"""What becomes of finders that are slow, noisy or wrong."""

import re
import time

import pytest

from approvals.findings import Call, Finding, info, registry, runner, warning
from sayso import Fact, InvalidRequest
from tests.support.server import ROOT


def examine(finder, arguments=None, **options):
    return runner.examine(Call("tool", arguments or {"a": "b"}), {"own": finder}, **options)


def test_a_finder_that_runs_on_is_stopped_and_what_it_found_is_kept(monkeypatch):
    def endless(call):
        yield warning("EARLY", None, "It found this first.")
        while True:
            call.check_time()

    monkeypatch.setattr(runner, "FINDER_SECONDS", 0.01)
    examined = examine(endless)
    assert (examined.codes, examined.is_warned, examined.is_complete) == (["EARLY", "UNCHECKED"], True, False)
    assert examine(lambda call: [], cpu_deadline=time.thread_time()).codes == ["UNCHECKED"]


def test_a_flood_of_findings_is_cut_and_hides_no_warning():
    def noisy(call):
        yield from (info("NOTE", None, f"Note {number}.") for number in range(1000))
        yield warning("LAST", None, "The last.")

    assert [each.code for each in examine(noisy).findings] == ["LAST", *["NOTE"] * 30]


@pytest.mark.parametrize("given", [[None], [Finding("lower", "warning", "", "")], [Finding("A", "grave", "", "")], 7])
def test_a_finder_that_gives_something_else_has_not_checked_the_call(given):
    assert examine(lambda call: given).codes == ["UNCHECKED"]


def test_too_many_values_are_not_passed_in_silence():
    examined = runner.examine(Call("tool", {"rows": list(range(100_000))}), registry.built_in())
    assert (examined.is_complete, examined.programs, examined.statements) == (False, None, None)


def test_each_kind_of_fact_is_a_text():
    assert Fact.diff("Note", "a\nb", "a\nc").value == "@@ -1,2 +1,2 @@\n a\n-b\n+c"
    assert Fact.table("Rows", [{"id": 1}, {"id": 2, "note": "a,b"}]).value == 'id,note\r\n1,\r\n2,"a,b"\r\n'
    assert Fact.image("Photo", b"GIF", " Image/GIF").value == "data:image/gif;base64,R0lG"
    with pytest.raises(InvalidRequest, match="An image is one of"):
        Fact.image("Drawing", b"<svg/>", "image/svg+xml")


def test_no_pattern_repeats_a_group_possessively():
    """Early releases of Python 3.11 end such a repeat in the wrong place. An atomic group means the same, and works."""
    sources = (ROOT / "approvals/findings").rglob("*.py")
    assert [each.name for each in sources if re.search(r"(?<!\\)\)(?:[*+]|\{[\w,{}]+\})\+", each.read_text())] == []
