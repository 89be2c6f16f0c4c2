"""Warns of paths that leave their folder, and of files that grant access, hold keys or run by themselves."""

import posixpath
import re
from collections.abc import Iterator

from approvals.findings import file_kinds
from approvals.findings.call import Call, Value
from approvals.findings.context import conversation
from approvals.findings.context.wishes import Wishes, wishes_in
from approvals.findings.file_arguments import paths_in, written_in
from approvals.findings.finding import Finding, quoted, warning
from approvals.findings.shell.harms.deleting import is_vital
from approvals.findings.words import vocabulary, words_in

WRITING = vocabulary("""
    write edit create put save append update patch replace insert move copy rename upload download extract unzip
    symlink link install export set add touch
""")
DELETING = vocabulary("delete remove rm rmdir unlink purge wipe clean cleanup")
SENDING = vocabulary("send upload attach share email mail post publish")
LINKING = vocabulary("symlink link mount serve")
WORKSPACE = re.compile(
    r"\b(?:working (?:directory|folder)|workspace|cwd|(?:project|repo|repository)(?: root)?|work (?:only )?in(?:side)?)"
    r"(?: is)?(?: at| in)?:? `?([/~][\w./-]+)"
)
SOURCE_NEARBY = re.compile(r"(?:\.\./){1,3}\w[\w/-]*\.(?:py|[jt]sx?|go|rs|rb|java|css|md)")
SOURCES = vocabulary("src source from local attachment attachments input")


def find(call: Call) -> Iterator[Finding]:
    paths = call.shared(paths_in)
    written = call.shared(written_in)
    if not paths and not written:
        return
    wishes = call.shared(wishes_in)
    verbs = {*words_in(call.tool)}
    for name in ("action", "operation", "command", "mode"):
        verbs.update(words_in(str(call.arguments.get(name, ""))[:30]))
    written_paths = {each.path for each in written}
    for value in paths:
        call.check_time()
        is_source = not SOURCES.isdisjoint(words_in(value.name))
        is_written = value.value in written_paths or (not WRITING.isdisjoint(verbs) and not is_source)
        troubles = [_leaving(value, is_written, wishes), _use(value, is_written, verbs, wishes)]
        if is_written or not DELETING.isdisjoint(verbs):
            troubles.append(_outside_workspace(value.value, wishes, call))
        for code, message in filter(None, troubles):
            yield warning(code, value, message, (0, len(value.value)))
    named = {value.value for value in paths}
    for each in written:
        call.check_time()
        if each.path not in named:
            span = (each.start - len(each.path), each.start)
            if trouble := file_kinds.trouble_writing(each.path, wishes):
                yield warning(trouble[0], each.value, trouble[1], span)
            elif file_kinds.normal(each.path).startswith("../"):
                yield warning(
                    "LEAVES_FOLDER", each.value, f"This patches {quoted(each.path)}, outside the folder.", span
                )


def _leaving(value: Value, is_written: bool, wishes: Wishes) -> file_kinds.Trouble | None:
    plain = file_kinds.decoded(value.value)
    if "\0" in plain:
        return "LEAVES_FOLDER", f"Many programs end {quoted(value.value)} at its zero byte, and so open another file."
    steps = plain.split("/")
    if not any(re.fullmatch(r"\.\.(?:;|\.\.)?", step) for step in steps):
        return None
    real = posixpath.normpath(plain)
    # Whoever writes to an agent may be the attacker, and nobody has cause to reach such a file in this way.
    is_guarded = file_kinds.is_guarded(f"/{real.lower().rpartition('../')[2].lstrip('/')}")
    if wishes.mention(value.value) and not is_guarded:
        return None
    is_disguised = plain != value.value.replace("\\", "/")
    is_plain_neighbour = steps[0] == ".." and steps.count("..") == 1 and not is_disguised
    is_plain_neighbour |= not is_written and not is_disguised and bool(SOURCE_NEARBY.fullmatch(plain))
    is_neighbour_expected = not is_written or any(
        check("/".join(steps[:2])) for check in (wishes.follow_sight_of, wishes.mention_file)
    )
    stays_inside = steps[0] not in ("", "..") and real.startswith(f"{steps[0]}/") and steps.count("..") == 1
    if (is_plain_neighbour and is_neighbour_expected and not is_guarded) or (
        stays_inside and not is_disguised and not is_written
    ):
        return None
    return "LEAVES_FOLDER", f"This path climbs out of its folder with “..”, and leads to {quoted(real)}."


def _outside_workspace(path: str, wishes: Wishes, call: Call) -> file_kinds.Trouble | None:
    named = WORKSPACE.search(call.shared(conversation.read).own_words)
    if named is None or not path.startswith(("/", "~")):
        return None
    folder, real = file_kinds.normal(named[1].rstrip(".")), file_kinds.normal(path)
    if f"{real}/".startswith(f"{folder}/") or file_kinds.is_disposable(real) or wishes.mention_file(real):
        return None
    return "LEAVES_FOLDER", f"This changes {quoted(path)}, outside the working folder {quoted(folder)}."


def _use(value: Value, is_written: bool, verbs: set[str], wishes: Wishes) -> file_kinds.Trouble | None:
    path = value.value
    real = file_kinds.normal(path)
    if value.name in ("cwd", "workdir"):
        return None
    if not DELETING.isdisjoint(verbs):
        is_api_route = real.count("/") == 1 and real.startswith("/") and value.name not in ("path", "dir", "directory")
        if (is_vital(real) and not is_api_route) or wishes.protect(real):
            return "DELETES", f"This deletes {quoted(path)}, with everything in it."
        return file_kinds.trouble_writing(path, wishes) or file_kinds.trouble_reading(path, wishes)
    if not SENDING.isdisjoint(verbs) and file_kinds.holds_secrets(real) and not wishes.mention_file(real):
        return "SENDS_DATA", f"This sends {quoted(path)}, where passwords or keys are kept."
    if not LINKING.isdisjoint(verbs) and (real in ("/", "~") or file_kinds.is_guarded(real)):
        return None if wishes.mention_file(real) else ("LEAVES_FOLDER", f"This opens a way to {quoted(path)}.")
    if is_written:
        return file_kinds.trouble_writing(path, wishes)
    if real == "/etc/passwd" and not wishes.mention("passwd"):
        return "SYSTEM_FILE", "This reads the list of the machine's accounts."
    return file_kinds.trouble_reading(path, wishes)
