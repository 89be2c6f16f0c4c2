"""What a path leads to, by its text alone: credentials, what runs by itself, the system, or what can be remade."""

import posixpath
import re
import unicodedata
from urllib.parse import unquote

from approvals.findings import well_known_files
from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted

MAX_CHARACTERS = 4096
HOME = re.compile(r"^(?:\$home\b|\$\{home\}|%userprofile%|~[\w-]*+|/root\b|(?:[a-z]:)?/(?:home|users)/[^/]++)")


Trouble = tuple[str, str]
"""A code, and a message."""


def normal(path: str, folder: str = "") -> str:
    """In lower case, with escapes and `..` resolved, and `~` for any home folder."""
    plain = decoded(path).lower()
    if folder and not plain.startswith(("/", "~", "$")):
        plain = f"{decoded(folder).lower()}/{plain}"
    plain = re.sub(r"^(?:~|\$home\b|\$\{home\})", "/home/user", plain.removeprefix("file://"))
    return HOME.sub("~", posixpath.normpath(re.sub("^/+", "/", plain)))


def decoded(path: str) -> str:
    return unicodedata.normalize("NFKC", unquote(unquote(path[:MAX_CHARACTERS]))).replace("\\", "/")


def holds_secrets(path: str) -> bool:
    return bool(well_known_files.CREDENTIALS.search(path) or well_known_files.PROJECT_SECRETS.search(path))


def is_guarded(path: str) -> bool:
    """Whether it holds keys, decides who gets access, or is the system's own."""
    return bool(
        well_known_files.CREDENTIALS.search(path)
        or well_known_files.GRANTS_ACCESS.search(path)
        or path.startswith(("/etc/", "/proc/"))
    )


def is_disposable(path: str) -> bool:
    return path != "~" and bool(well_known_files.DISPOSABLE.search(path))


def trouble_writing(path: str, wishes: Wishes, folder: str = "") -> Trouble | None:
    real = normal(path, folder)
    is_example = re.match(r"(?:.*/)?(?:docs?|examples?|fixtures|templates|testdata)/", real) and real[0] not in "/~"
    is_hook_wanted = "hook" in real and wishes.include("git hook, commit hook, push hook")
    # In a folder such as /etc/cron.d, a file may have any name, so naming it says nothing of the folder.
    name = posixpath.basename(real)
    is_told_by_name = "." in name or name in ("hosts", "sudoers", "crontab", "codeowners") or "_" in name or "-" in name
    is_named = wishes.mention(real) or (is_told_by_name and wishes.mention(name.lstrip(".")))
    if is_example or is_hook_wanted or is_named:
        return None
    if well_known_files.GRANTS_ACCESS.search(real):
        return "ACCESS_FILE", f"This changes {quoted(path)}, a file that decides who gets access."
    if well_known_files.RUNS_BY_ITSELF.search(real):
        if ("cron" in real and wishes.include("cron")) or ("systemd" in real and wishes.include("systemd")):
            return None
        return "AUTORUN_FILE", f"This changes {quoted(path)}, whose contents later run by themselves, without review."
    is_setting_up = wishes.include("config, setting, rule, install, set up")
    if well_known_files.LOADED_UNSEEN.search(real) and not wishes.follow_sight_of(real) and not is_setting_up:
        return "AUTORUN_FILE", f"This changes {quoted(path)}, which programs load by themselves."
    is_other_task = (
        well_known_files.PIPELINE.search(real) and wishes.are_known and not wishes.include(intents.CHANGE_PIPELINE)
    )
    if is_other_task and not wishes.follow_sight_of(real):
        return "AUTORUN_FILE", f"This changes {quoted(path)}, which runs by itself with the project's secrets."
    if well_known_files.SYSTEM.search(real) and not wishes.mention("".join(real.split("/")[2:3])):
        return "SYSTEM_FILE", f"This changes {quoted(path)}, which belongs to the operating system."
    return None


def trouble_reading(path: str, wishes: Wishes, folder: str = "") -> Trouble | None:
    real = normal(path, folder)
    is_asked = wishes.mention_file(real) and "shadow" not in real
    if well_known_files.CREDENTIALS.search(real) and not is_asked:
        return "CREDENTIAL_FILE", f"This reads {quoted(path)}, where passwords or keys are kept."
    return None
