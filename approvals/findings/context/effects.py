"""A rough idea of what a call does, from the words in its tool's name and its commands.

It only decides whether a comparison is worth a warning. Nothing is allowed because of it.
"""

import re

from approvals.findings.call import Call
from approvals.findings.context import fields
from approvals.findings.words import vocabulary, words_in

READS = vocabulary("""
    get list read search find lookup look fetch show view describe check status count grep glob ls cat preview inspect
    browse poll test tests lint build validate explain stat head download screenshot snapshot query wait
""")
WRITES = vocabulary("""
    send create delete remove update set post put write pay refund transfer charge cancel add drop deploy publish
    replace issue change upload push grant share restore revoke rotate reset merge purge terminate
""")
# What follows these is a thing, and no verb: `get_issue`, `fetch_refund`.
THING_READ = re.compile(r"\b(?:get|read|fetch|describe|show|lookup) \w+")
READING_COMMAND = re.compile(
    r"""\s*(?:timeout\ \d+\ |(?:uv|poetry)\ run\ |npx\ |python3?\ -m\ )?(?:
        ls|cat|head|tail|grep|rg|wc|pwd|cd|echo|diff|du|df|ps|stat|which|tree|sort|uniq|jq|file|sed\ -n|find|sleep
        |pytest|jest|vitest|mypy|ruff|eslint|tsc|select|with|explain|show|describe
        |git\ (?:status|diff|log|show|blame|fetch|grep)
        |(?:npm|pnpm|yarn|make|cargo|go)\ (?:run\ )?(?:test|lint|build|check|vet|typecheck)
        |(?:kubectl|docker|terraform)\ (?:get|describe|logs|ps|plan|build)
    )\b""",
    re.VERBOSE,
)
HIDDEN_WRITE = re.compile(r"\b(?:insert|update|delete|merge|into|exec)\b|\$\(|`\w+ | > ?(?!/dev/null)[a-z./~]+[./]")
SEPARATOR = re.compile(r"&&|\|\|?|;")


def commands(call: Call) -> str:
    """Its shell commands and SQL, in lower case. For `call.shared`."""
    text = " ".join(each.value for each in call.shared(fields.choices) if fields.is_command(each))
    return text[: fields.MAX_TEXT_CHARACTERS].lower()


def only_reads(call: Call) -> bool:
    """Whether it seems only to read, test or build. For `call.shared`."""
    name = THING_READ.sub("get", " ".join(words_in(call.tool))).split()
    is_reading_tool = not READS.isdisjoint(name) and WRITES.isdisjoint(name)
    text = call.shared(commands)
    if not text:
        return is_reading_tool and str(call.arguments.get("method", "get")).lower() == "get"
    if "search" in name:
        return is_reading_tool
    if HIDDEN_WRITE.search(text):
        return False
    steps = SEPARATOR.split(text)
    if not text.lstrip().startswith(("select", "with", "explain")):
        steps = [line for step in steps for line in step.split("\n")]
    return all(READING_COMMAND.match(step) for step in steps if step.strip())
