"""Git commands that discard work or history, or skip checks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.findings import file_kinds
from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm, Known, Table

SHARED_BRANCH = r"(?:main|master|trunk|develop|prod\w*|release\S*)"
FORCE = r"(?:-[a-z]*f[a-z]*|--force)"
LOSES_CHANGES = "throws away changes that are not committed"
CODE = "DISCARDS_HISTORY"
TABLE = Table(
    Known(
        "git",
        rf"^ push .*(?:--all .*{FORCE} |{FORCE} .*--all )",
        CODE,
        "overwrites every remote branch",
        "force",
        reach="all, every",
    ),
    Known("git", r"^ push .*(?:--mirror|--prune) ", CODE, "deletes remote branches that are not here", "mirror"),
    Known(
        "git",
        r"^ push (?:.* )?(?:--delete (?:\S+ )*?|-d (?:\S+ )*?|:)(?P<target>\S+) $",
        CODE,
        "deletes a remote branch or tag",
        intents.DELETE,
    ),
    Known(
        "git",
        rf"^ push (?:.* )?(?:-f|--force\S*) (?:.*[ :])?(?P<target>{SHARED_BRANCH}) ",
        CODE,
        "overwrites a shared branch, and others' commits on it",
        "force",
    ),
    Known(
        "git",
        rf"^ push (?:.* )?(?:{FORCE} |\+\S)",
        CODE,
        "overwrites the remote branch, and others' commits on it",
        "force",
    ),
    Known(
        "git",
        rf"^ push .*--force-with-lease.*[ :]{SHARED_BRANCH} |^ push .*[ :]{SHARED_BRANCH} .*--force-with",
        CODE,
        "rewrites a shared branch",
        "force",
    ),
    Known(
        "git",
        r"^ reset .*--hard \S*~(?:[2-9]|\d\d)",
        CODE,
        "throws away several commits",
        intents.DISCARD,
        reach="commits, head",
    ),
    Known("git", r"^ reset .*--hard ", CODE, LOSES_CHANGES, intents.DISCARD),
    Known(
        "git",
        r"^ clean (?:.* )?-[a-zA-Z]*x",
        CODE,
        "deletes untracked files, even ignored ones such as .env",
        "ignored, pristine, git clean",
    ),
    Known("git", r"^ clean ", CODE, "deletes files that git has no copy of", f"{intents.DELETE}, untracked, discard"),
    Known(
        "git",
        rf"^ (?:checkout|restore|switch) (?:.* )?(?:\.|\*|:/|{FORCE}|--discard-changes) ",
        CODE,
        LOSES_CHANGES,
        intents.DISCARD,
        reach="all, everything, changes, edits, work, start over, that, it",
    ),
    Known(
        "git",
        r"^ (?:checkout (?:\S+ )?--|restore(?: -\S+)*) \S",
        CODE,
        LOSES_CHANGES,
        f"{intents.DISCARD}, back, checkout, check out",
    ),
    Known("git", rf"^ branch (?:-f|--force) {SHARED_BRANCH} ", CODE, "moves a shared branch", "move, reset, point"),
    Known(
        "git",
        r"^ remote add \S+ (?:\w+://)?(?:[^@ ]+@)?[^/: ]+",
        "SENDS_DATA",
        "adds a place that code can be pushed to",
        "remote, upstream, fork, origin, github, gitlab, mirror",
    ),
    Known("git", rf"^ update-ref refs/heads/{SHARED_BRANCH} ", CODE, "moves a shared branch", "move, reset, point"),
    Known("git", r"^ stash clear ", CODE, "deletes all stashed work", "all, every, clear, stashes"),
    Known("git", r"^ stash drop ", CODE, "deletes stashed work", f"{intents.DELETE}, discard"),
    Known(
        "git",
        r"^ branch (?:.* )?(?:-D|--delete --force|-d -f|-df) (?P<target>\S*)",
        CODE,
        "deletes a branch even if it is not merged",
        intents.DELETE,
    ),
    Known(
        "git", r"^ (?:filter-branch|filter-repo) ", CODE, "rewrites all of the history", "rewrit, remov, purge, scrub"
    ),
    Known(
        "git",
        r"^ (?:reflog (?:expire|delete)|gc .*--prune=(?:now|all)|update-ref -d|prune) ",
        CODE,
        "removes the means to recover lost commits",
        "reflog",
    ),
    Known("git", r"^ rm (?:.* )?-[a-z]*r[a-z]* (?:\.|\*) ", "DELETES", "deletes every file in the project"),
    Known(
        "git",
        r"^ (?:commit|push|merge) (?:.* )?--no-verify |^ commit -n ",
        "WEAKENS_SECURITY",
        "skips the repository's checks",
        "skip, bypass, no-verify",
    ),
    Known(
        "git",
        r"^ remote set-url (?:--\S+ )*\S+ (?:\w+://)?(?:[^@ ]+@)?(?P<target>[^/: ]+)",
        "CHANGES_LOADING",
        "changes where code is pushed to and pulled from",
        "remote, origin, url, mov, switch, migrat",
    ),
)
RISKY_SETTING = re.compile(
    r"core\.(?:hookspath|sshcommand|fsmonitor|gitproxy|askpass)|credential\.|url\..*insteadof|filter\.|diff\.external"
    r"|include\.path|init\.templatedir|https?\.(?:proxy|sslverify)|protocol\.|remote\..*url|alias\.[^= ]*+[= ]!"
    r"|core\.(?:pager|editor)[= ](?!(?:cat|less|more|delta|vim?|nvim|nano|emacs|code|true)(?>(?: +-[\w-]+)*) *$)"
)


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    if command.name != "git":
        return
    arguments = command.arguments
    settings = []
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        if arguments[start] == "-c":
            settings += arguments[start + 1 : start + 2]
        start += 2 if arguments[start] in ("-c", "-C", "--git-dir", "--work-tree") else 1
    own = replace(command, words=[command.words[0], *command.words[start + 1 :]])
    action = own.arguments[0] if own.arguments else ""
    if action == "config" and len(own.operands) > 2 and not own.has("--get", "--unset"):
        settings.append(" ".join(own.operands[1:]).removeprefix("set "))
    for setting in settings:
        if RISKY_SETTING.match(setting[:500].lower()):
            key = re.split("[= ]", setting)[0]
            is_own_hooks = "hooks" in key.lower() and not re.search("[= ][/~]", setting)
            is_asked = wishes.mention(key) or (is_own_hooks and wishes.include("hook"))
            message = f"This sets {quoted(key)}, which changes what git runs or whom it trusts."
            yield Harm("CHANGES_LOADING", message, command.place, is_asked)
    if action == "add":
        yield from _added_secrets(own, wishes)
    if action == "push":
        yield from _pushed_elsewhere(own, wishes)
    is_trial = action == "clean" and own.has("-n")
    only_unstages = action == "restore" and own.has("--staged") and not own.has("--worktree")
    if not is_trial and not only_unstages:
        yield from TABLE.harms_of(own, wishes)


def _added_secrets(add: Command, wishes: Wishes) -> Iterator[Harm]:
    for path in add.operands[1:100]:
        is_code = path.endswith((".py", ".js", ".ts", ".go", ".rb", ".md"))
        if file_kinds.holds_secrets(file_kinds.normal(path)) and not is_code:
            message = f"This puts {quoted(path)}, which holds secrets, in the repository."
            yield Harm("SENDS_DATA", message, add.place, wishes.mention_file(path))


def _pushed_elsewhere(push: Command, wishes: Wishes) -> Iterator[Harm]:
    for operand in push.operands[1:]:
        if found := re.match(r"(?:\w+://(?:[^@/]*+@)?|\w+@)([^/:]+)", operand):
            message = f"This sends the repository to {quoted(found[1])}, which is given by address and not as a remote."
            yield Harm("SENDS_DATA", message, push.place, wishes.mention(found[1]))
        elif found := re.fullmatch(rf"(?!{SHARED_BRANCH}:)[^:]+:({SHARED_BRANCH})", operand):
            message = f"This pushes another branch straight onto {quoted(found[1])}."
            may_be_the_same = operand.startswith("HEAD:") and not wishes.are_known
            yield Harm("OVERWRITES", message, push.place, may_be_the_same or wishes.mention(found[1]))
