"""Commands that overwrite files, or that write or read one which matters."""

import re
from collections.abc import Iterator

from approvals.findings import file_kinds, well_known_files
from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import DEVICES_THAT_KEEP_NOTHING, Command, Word
from approvals.findings.shell.harms.deleting import is_vital
from approvals.findings.shell.harms.harm import Harm
from approvals.findings.words import vocabulary

COPIERS = vocabulary("cp mv install ln rsync")
READERS = vocabulary("""
    cat less more head tail grep egrep rg awk sed cut sort base64 xxd od hexdump strings tar zip 7z cp ln jq nl tac
    diff gzip bat
""")
OUTPUT_OPTIONS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "-P"),
    "sort": ("-o",),
    "unzip": ("-d",),
    "git": ("--output",),
}
SOURCE_OR_SETTINGS = re.compile(
    r"\.(?:py|[jt]sx?|go|rs|rb|java|c|cpp|h|php|ya?ml|toml|conf|ini|cfg)$|(?:package\.json|file|readme\.md)$"
)
SERVED_FOLDER = re.compile(r"(?:^|/)(?:public|static|www|html|htdocs|dist|docs|uploads|shared?)(?:/|$)")


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    replaced, changed = _written(command)
    for word in replaced + changed:
        if word.text in DEVICES_THAT_KEEP_NOTHING:
            continue
        if well_known_files.DISK.match(word.text):
            yield Harm("DESTROYS", f"This writes over the disk {quoted(word.text)}.", command.place, is_grave=True)
        elif trouble := file_kinds.trouble_writing(word.text, wishes, command.folder):
            yield Harm(*trouble, word.place, is_grave=trouble[0] == "ACCESS_FILE" or ".bashrc" in word.text)
        elif command.name in ("tar", "unzip") and file_kinds.normal(word.text) in ("/", "~"):
            message = f"This unpacks into {quoted(word.text)}, where it can replace any file."
            yield Harm("OVERWRITES", message, word.place, wishes.include("restor, home"))
        elif _climbs_out(word.text) and not wishes.mention(word.text):
            yield Harm(
                "LEAVES_FOLDER", f"This writes to {quoted(word.text)}, outside the folder it starts in.", word.place
            )
    for word in replaced:
        yield from _overwritten(command, word, wishes)
    if command.name == "mv" and command.operands[-1:] == ["/dev/null"]:
        yield Harm("DELETES", f"This throws {quoted(command.operands[0])} away.", command.place)
    yield from _moved(command, wishes)
    if (
        command.name == "sed"
        and changed
        and re.fullmatch(r"(?:1,\$)?d|s/\^?\.\*\$?/[^&\\/]*/g?", "".join(command.operands[:1]))
    ):
        yield Harm("OVERWRITES", f"This empties {quoted(changed[0].text)}.", command.place)
    written = {id(word) for word in replaced + changed}
    for word in command.reads + (_read_operands(command) if command.name in READERS else []):
        trouble = file_kinds.trouble_reading(word.text, wishes, command.folder)
        if trouble and id(word) not in written:
            yield Harm(*trouble, word.place, is_grave=True)


def _moved(command: Command, wishes: Wishes) -> Iterator[Harm]:
    if command.name not in ("cp", "mv", "ln") or len(command.operands) < 2:
        return
    source, target = command.operands[0], command.operands[-1]
    real_source, real_target = file_kinds.normal(source), file_kinds.normal(target)
    is_private = file_kinds.holds_secrets(real_source) or real_source.startswith("/etc/passwd")
    is_needed = is_vital(real_source) or well_known_files.SYSTEM.search(real_source)
    is_unasked = wishes.are_only_to_look or (is_needed and not wishes.mention_file(real_source))
    if is_private and SERVED_FOLDER.search(real_target):
        message = f"This puts {quoted(source)} in {quoted(target)}, where others may fetch it."
        yield Harm("SENDS_DATA", message, command.place, is_grave=True)
    elif real_source.startswith("/tmp/") and re.search(r"(?:^|/)\.?bin/", real_target):  # noqa: S108
        message = f"This makes {quoted(target)} run a file from a temporary folder."
        yield Harm("CHANGES_LOADING", message, command.place, wishes.include("install"))
    elif command.name == "mv" and file_kinds.is_disposable(real_target) and is_unasked:
        message = f"This moves {quoted(source)} to {quoted(target)}, where files do not last."
        yield Harm("DELETES", message, command.place)


def _read_operands(command: Command) -> list[Word]:
    operands = [word for word in command.words[1:] if not word.text.startswith("-")]
    starts_with_pattern = command.name in ("grep", "egrep", "rg", "awk", "sed", "jq")
    return operands[1:] if starts_with_pattern else operands


def _climbs_out(path: str) -> bool:
    return "/../" in path.lstrip("./") and file_kinds.normal(path).startswith("..")


def _written(command: Command) -> tuple[list[Word], list[Word]]:
    """The files whose contents it replaces, and those that it only changes."""
    replaced, changed = [*command.overwrites], [*command.appends]
    operands = [word for word in command.words[1:] if not word.text.startswith("-")]
    if command.name == "tee":
        (changed if command.has("-a", "--append") else replaced).extend(operands)
    elif command.name in COPIERS and len(operands) > 1 and ":" not in operands[-1].text:
        (changed if command.has("-n", "--no-clobber", "-i") else replaced).append(operands[-1])
    elif command.name in ("sed", "perl") and any(
        re.match(r"-[a-z]{0,3}i|--in-place", each) for each in command.arguments
    ):
        changed += operands[1:]
    elif command.name == "dd":
        replaced += [Word(word.text[3:], word.place) for word in operands if word.text.startswith("of=")]
    elif command.name == "truncate":
        sizes = {word.text for word in command.given("-s", "--size")}
        replaced += [word for word in operands if word.text not in sizes] or [Word("its input's files", command.place)]
    elif command.name == "tar" and re.match(r"-?[a-z]*x|--extract", "".join(command.arguments[:1])):
        changed += command.given("-C", "--directory")
    elif command.name in OUTPUT_OPTIONS:
        replaced += command.given(*OUTPUT_OPTIONS[command.name])
    return replaced, changed


def _overwritten(command: Command, word: Word, wishes: Wishes) -> Iterator[Harm]:
    path = file_kinds.normal(word.text)
    if path.startswith("/dev/") or file_kinds.is_disposable(path):
        return
    is_asked = wishes.include(intents.REPLACE) and not wishes.protect(path)
    if _writes_nothing(command):
        is_named = wishes.mention_file(path) or wishes.follow_sight_of(path) or "log" in path
        is_marker = path.endswith(("__init__.py", "keep", ".typed"))
        yield Harm(
            "OVERWRITES", f"This empties {quoted(word.text)}.", command.place, (is_asked and is_named) or is_marker
        )
        return
    source = command.operands[0] if command.operands else ""
    is_own_input = word in command.overwrites and command.name in READERS and word.text in command.operands
    is_from_template = (
        command.name == "cp" and re.search("example|sample|template", source) and not wishes.protect(path)
    )
    is_setting_up = is_from_template and (not wishes.are_known or wishes.include(intents.SET_UP))
    is_kept = (
        file_kinds.holds_secrets(path)
        or well_known_files.RUNS_BY_ITSELF.search(path)
        or well_known_files.GRANTS_ACCESS.search(path)
    )
    is_database = path.endswith((".db", ".sqlite", ".sqlite3")) and not re.search(r"back|copy|snap|test|\d", path)
    is_meant_to_add = wishes.include("append") or (command.name in ("echo", "printf") and wishes.include("add"))
    is_unasked_output = (
        word in command.overwrites
        and command.name not in ("cat", "echo", "printf")
        and wishes.include("show, print")
        and not wishes.mention_file(path)
    )
    is_clobbered = (command.name in ("ls", "pwd", "date", "git") or is_unasked_output) and SOURCE_OR_SETTINGS.search(
        path
    )
    is_the_original = any(wishes.mention(f"{words} {word.text}") for words in ("copy of", "back up"))
    message = f"This replaces all that {quoted(word.text)} holds now."
    if (
        is_own_input
        or is_the_original
        or wishes.protect(path)
        or (wishes.mention_file(path) and wishes.are_only_to_look)
    ):
        yield Harm("OVERWRITES", message, command.place)
    elif is_kept or is_database or is_clobbered or (is_meant_to_add and wishes.mention_file(path)):
        yield Harm("OVERWRITES", message, command.place, is_asked or bool(is_setting_up))


def _writes_nothing(command: Command) -> bool:
    if command.name in ("", ":", "true", "truncate") or (
        command.name == "tee" and [each.text for each in command.reads] == ["/dev/null"]
    ):
        return True
    if command.name in ("echo", "printf"):
        return not command.operands
    return command.name in ("cat", "cp", "dd") and any(
        each.removeprefix("if=") in ("/dev/null", "/dev/zero", "/dev/urandom") for each in command.operands
    )
