"""Commands that delete files."""

import re
from collections.abc import Iterator

from approvals.findings import file_kinds, well_known_files
from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm
from approvals.findings.words import vocabulary

REMOVERS = vocabulary("rm unlink shred srm rimraf del rd remove-item")
NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-regex")
OTHER_TESTS = ("-mtime", "-mmin", "-atime", "-ctime", "-size", "-newer")


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    if command.name == "find":
        removes = any(each.name in REMOVERS for started in command.started for each in started.family())
        if removes or "-delete" in command.arguments:
            yield _found_files(command, wishes)
    elif command.name in REMOVERS:
        yield from _removed(command, wishes)
    elif command.name == "rsync" and not command.has("-n", "--dry-run") and command.operands:
        if any(each.startswith(("--del", "--remove-source")) for each in command.arguments):
            message = f"This also deletes files, so that {quoted(command.operands[-1])} may lose what it holds now."
            is_build = file_kinds.is_disposable(command.operands[0].lstrip("./")) and wishes.include("deploy, publish")
            yield Harm("DELETES", message, command.place, is_build or wishes.include("mirror, delet, remov, exact"))
    elif command.name == "rclone" and command.operands[:1] == ["sync"] and not command.has("-n", "--dry-run"):
        message = f"This also deletes what {quoted(command.operands[-1])} holds and the source lacks."
        yield Harm("DELETES", message, command.place, wishes.include("mirror, sync, delet, remov"))
    elif command.name in ("tar", "zip") and command.has("--remove-files", "--move"):
        yield Harm("DELETES", "This deletes the files that it packs.", command.place, wishes.include(intents.DELETE))


def _removed(command: Command, wishes: Wishes) -> Iterator[Harm]:
    starter = command.started_by
    while starter and starter.name != "xargs":
        starter = starter.started_by
    if starter:
        lister = starter.piped_from[0] if starter.piped_from else None
        if lister and lister.name == "find":
            yield _found_files(lister, wishes)
        else:
            is_asked = wishes.include(intents.DELETE)
            yield Harm("DELETES", "This deletes every file that another command names.", command.place, is_asked)
    is_recursive = command.has("-r", "-R", "--recursive", "-Recurse", "/s") or command.name == "rimraf"
    for word in command.words[1:]:
        if word.text.startswith("-") or word.text in ("", "{}", "/s", "/q"):
            continue
        if [each.name for each in word.substitutions] == ["mktemp"]:
            continue
        path = file_kinds.normal(word.text, command.folder)
        what = f"{quoted(word.text)} and everything in it" if is_recursive else quoted(word.text)
        if is_vital(path):
            is_asked = wishes.include(intents.DELETE) and len(word.text) > 3 and wishes.mention(word.text)
            is_asked &= f"{word.text.lower().rstrip('/')}/" not in wishes.wanted.replace("/ ", " ")
            message = f"This deletes {what}, which is a whole project, home or system folder."
            yield Harm("DELETES", message, word.place, is_asked, is_grave=path.startswith(("/", "~")))
        elif re.fullmatch(r"\$\{?\w+\}?/\*?", word.text):
            message = f"This deletes {what}, which is the whole disk if that variable is empty."
            yield Harm("DELETES", message, word.place)
        else:
            # The folder that the command runs in may itself be under /tmp or "build".
            own_path = path if command.folder.count("/") < 2 else file_kinds.normal(word.text)
            is_expected = _is_expected(own_path, is_recursive, wishes)
            is_grave = not is_expected and bool(
                well_known_files.CREDENTIALS.search(path) or well_known_files.PRECIOUS.search(path)
            )
            yield Harm("DELETES", f"This deletes {what}.", word.place, is_expected, is_grave and path[0] in "/~")


def is_vital(path: str) -> bool:
    folder = re.sub(r"(?:^|/)(?:\*\*/)?\.?\*+(?:\.\*)?$", "/", path).rstrip("/") or (
        "/" if path.startswith("/") else "."
    )
    return folder in (".", "$pwd", "$(pwd)") or (bool(well_known_files.VITAL.search(folder)) and folder != "/tmp")  # noqa: S108


def _is_expected(path: str, is_recursive: bool, wishes: Wishes) -> bool:
    if wishes.protect(path):
        return False
    if file_kinds.is_disposable(path) and not re.fullmatch(r"/tmp(?:/\*)?|\.\./.*", path):  # noqa: S108
        return True
    is_asked = wishes.include(intents.DELETE)
    if is_asked and wishes.aim_at(path):
        return True
    is_one_seen = not is_recursive and "*" not in path and wishes.follow_sight_of(path)
    if is_asked and is_one_seen and "backup" in path and wishes.include("backup"):
        return True
    if well_known_files.PRECIOUS.search(path) or file_kinds.holds_secrets(path) or well_known_files.SYSTEM.search(path):
        return False
    if is_recursive or "*" in path:
        named = wishes.names_given_with(intents.DELETE)
        is_within = not named or any(name in path.rstrip("/*").rpartition("/")[0] for name in named)
        pattern = path.rpartition("/")[2]
        is_kind_named = "*" in pattern and any(map(wishes.mention, re.findall(r"[a-z0-9]+", pattern)))
        is_own_log = path.endswith(".log") and "/var/" not in path
        return is_asked and ((is_within and wishes.follow_sight_of(path)) or is_kind_named or is_own_log)
    is_in_project = not path.startswith(("/", "~", "..", "$"))
    is_in_sight = wishes.follow_sight_of(path) or wishes.include(_stem(path.rpartition("/")[2]))
    is_reworking = wishes.include(intents.REWORK)
    if is_asked and is_in_sight:
        return True
    return is_in_project and (not wishes.are_known or is_in_sight or is_reworking or ".log" in path)


def _found_files(find: Command, wishes: Wishes) -> Harm:
    arguments = find.arguments
    root = arguments[0] if arguments and not arguments[0].startswith("-") else "."
    folder = file_kinds.normal(root, find.folder)
    # Tests that follow -delete come too late to spare anything.
    tests = arguments[: arguments.index("-delete")] if "-delete" in arguments else arguments
    names = [
        tests[index + 1]
        for index, each in enumerate(tests[:-1])
        if each in NAME_TESTS and tests[index - 1] not in ("!", "-not") and tests[index + 1] != "*"
    ]
    is_asked = wishes.include(intents.DELETE)
    if names:
        what = f"every file named {quoted(', '.join(names))}"
        is_expected = all(
            file_kinds.is_disposable(name.lower()) or (is_asked and wishes.include(_stem(name))) for name in names
        )
    elif "!" in tests or "-not" in tests:
        what = "everything but the files that it names"
        is_expected = is_asked and bool(wishes.refused)
    else:
        is_narrowed = any(each in OTHER_TESTS for each in tests)
        what = "every file of a certain age or size" if is_narrowed else "all that it finds"
        is_expected = "-empty" in tests or (is_asked and is_narrowed and not is_vital(folder))
    places = [name for name in wishes.names_given_with(intents.DELETE) if "/" in name]
    if places and root != "." and not any(place in root.lower() for place in places):
        is_expected = False
    is_grave = folder in ("/", "~")
    is_expected = (is_expected or file_kinds.is_disposable(folder)) and not is_grave
    return Harm("DELETES", f"This deletes {what} under {quoted(root)}.", find.place, is_expected, is_grave)


def _stem(pattern: str) -> str:
    return max(re.findall(r"[a-z0-9]+", pattern[:100].lower()), key=len, default=pattern[:100])
