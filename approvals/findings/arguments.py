"""Whether a value is a file's content, or the old side of an edit. Such text is not being run or sent."""

import re

from approvals.findings.call import Call, Value
from approvals.findings.words import words_in

_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:tests?|spec|fixtures?|conftest|testdata)[/_.-]|\.(?:example|sample)$")
_FILE_NAMES = {"path", "file", "filename", "filepath"}
_CONTENT_NAMES = {"content", "contents", "text", "string", "str", "source", "code", "new", "old", "patch", "diff"}


def is_file_content(call: Call, value: Value) -> bool:
    """Whether this text is being written to a file, and so is not being run or sent."""
    words = words_in(value.name)
    if _CONTENT_NAMES.isdisjoint(words):
        return False
    return "patch" in words or "diff" in words or bool(call.shared(file_names))


def is_being_removed(value: Value) -> bool:
    """Whether this is the old side of an edit."""
    return value.name in ("old_string", "old_str", "old_text", "oldText", "oldString")


def file_names(call: Call) -> list[str]:
    """The files that the call names, for `call.shared`."""
    return [each.value[-500:] for each in call.texts if _FILE_NAMES.intersection(words_in(each.name)[-1:])]


def is_for_a_test_file(call: Call, value: Value) -> bool:
    """Tests and samples hold made-up secrets and odd addresses on purpose."""
    names = call.shared(file_names)
    return is_file_content(call, value) and bool(names) and all(map(_TEST_FILE.search, names))
