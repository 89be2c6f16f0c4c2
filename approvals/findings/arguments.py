"""What several finders ask about a call's values, and about the request that they answer."""

import re

from approvals.findings.call import Call, Value

MAX_MESSAGES = 200
MAX_REQUESTS = 3
MAX_REQUEST_CHARACTERS = 5000

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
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
    return "patch" in words or "diff" in words or call.shared(_names_a_file)


def _names_a_file(call: Call) -> bool:
    return any(_FILE_NAMES.intersection(words_in_name(each.name)[-1:]) for each in call.texts)
