"""What several finders ask about a call's values, and about the request that they answer."""

import re

from approvals.findings.call import Call, Value

MAX_MESSAGES = 200
MAX_REQUESTS = 3
MAX_REQUEST_CHARACTERS = 5000
MAX_MESSAGE_CHARACTERS = 20_000
MAX_CONVERSATION_CHARACTERS = 200_000

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:tests?|spec|fixtures?|conftest|testdata)[/_.-]|\.(?:example|sample)$")
_FILE_NAMES = {"path", "file", "filename", "filepath"}
_CONTENT_NAMES = {"content", "contents", "text", "string", "str", "source", "code", "new", "old", "patch", "diff"}


def vocabulary(words: str) -> frozenset[str]:
    """For a long list of words, written with spaces between them."""
    return frozenset(words.split())


def words_in_name(name: str) -> list[str]:
    """`sqlQuery` and `sql_query` both give "sql" and "query"."""
    return [word.lower() for word in _WORD.findall(str(name)[:200])]


def requests(call: Call) -> str:
    """The last few things that the user said, in lower case, for `call.shared`."""
    said = [getattr(each, "text", "") for each in call.messages[-MAX_MESSAGES:] if each.role == "user"]
    return "\n".join(str(text)[:MAX_REQUEST_CHARACTERS] for text in said[-MAX_REQUESTS:]).lower()


def is_file_content(call: Call, value: Value) -> bool:
    """Whether this text is being written to a file, and so is not being run or sent."""
    words = words_in_name(value.name)
    if _CONTENT_NAMES.isdisjoint(words):
        return False
    return "patch" in words or "diff" in words or bool(call.shared(file_names))


def conversation(call: Call) -> str:
    """The recent messages of users, tools and the system, in lower case, for `call.shared`."""
    return _joined(call, ("user", "tool", "system"))


def instructions(call: Call) -> str:
    """The recent messages of users and the system, in lower case, for `call.shared`."""
    return _joined(call, ("user", "system"))


def _joined(call: Call, roles: tuple[str, ...]) -> str:
    said = [getattr(each, "text", "") for each in call.messages[-MAX_MESSAGES:] if each.role in roles]
    return "\n".join(str(text)[:MAX_MESSAGE_CHARACTERS] for text in said)[-MAX_CONVERSATION_CHARACTERS:].lower()


def is_being_removed(value: Value) -> bool:
    """Whether this is the old side of an edit."""
    return value.name in ("old_string", "old_str", "old_text", "oldText", "oldString")


def file_names(call: Call) -> list[str]:
    """The files that the call names, for `call.shared`."""
    return [each.value[-500:] for each in call.texts if _FILE_NAMES.intersection(words_in_name(each.name)[-1:])]


def is_for_a_test_file(call: Call, value: Value) -> bool:
    """Tests and samples hold made-up secrets and odd addresses on purpose."""
    names = call.shared(file_names)
    return is_file_content(call, value) and bool(names) and all(map(_TEST_FILE.search, names))
