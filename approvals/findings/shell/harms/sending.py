"""Commands that send local data to another machine."""

import re
from collections.abc import Iterator

from approvals.findings import file_kinds
from approvals.findings.context import intents
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command, Word
from approvals.findings.shell.harms.harm import Harm
from approvals.findings.words import vocabulary

WEB_CLIENTS = vocabulary("curl wget http https xh")
SOCKETS = vocabulary("nc ncat netcat socat telnet openssl")
MAILERS = vocabulary("mail mailx sendmail mutt")
LOOKUPS = vocabulary("dig nslookup host ping")
COPIERS = vocabulary("scp rsync sftp rclone aws gsutil gcloud")
SENDERS = WEB_CLIENTS | SOCKETS | MAILERS | LOOKUPS | COPIERS | {"ssh"}
BODY_OPTIONS = ("-d", "--data", "--data-binary", "--data-urlencode", "--data-ascii", "--json", "-F", "--form")
FILE_OPTIONS = ("-T", "--upload-file", "--post-file", "--body-file")
TELL_NOTHING = vocabulary("echo printf date uuidgen seq true yes sleep pwd uname curl wget")
SECRET_VARIABLE = re.compile(r"\$\{?(\w{0,40}(?:SECRET|TOKEN|PASSWORD|PASSWD|_KEY|DATABASE_URL)\w{0,40})")
GIVES_SECRETS = re.compile(
    r"(?:env|printenv|set|export -p|history)$|printenv |gh auth token|security (?:find|dump)-|kubectl .*get secrets?"
    r"|aws .*(?:get-secret-value|export-credentials|configure get)|gcloud .*print-access-token|vault (?:kv get|read)"
)
NAMES_A_HOST = re.compile(r"://|@|\bto [\w-]+\.[\w-]+\.[a-z]")
LOCAL = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal")
URL_HOST = re.compile(r"[a-z0-9]{2,9}://(?:[^@/\s]*+@)?([^/:?#\s]+)")
REMOTE_PATH = re.compile(r"(?:[\w.-]++@)?([\w.-]{2,}+):")
HOST = re.compile(r"(?:[\w.+-]++@|(?i:tcp|udp|openssl)[46]?:)?((?>(?:[\w-]++\.)+)[\w-]++|localhost)(?:[:/]|$)")


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    for word in command.overwrites + command.appends + command.reads:
        found = re.match(r"/dev/(?:tcp|udp)/([^/]+)", word.text)
        if found and not LOCAL.fullmatch(found[1]):
            message = f"This connects the command straight to {quoted(found[1])}, which can take data or control."
            yield Harm("SENDS_DATA", message, command.place, is_grave=True)
    if command.name == "gh" and command.operands[:2] == ["gist", "create"]:
        yield Harm("SENDS_DATA", "This publishes local data as a gist.", command.place, wishes.include("gist"))
    if command.name == "gh" and command.operands[:1] in (["issue"], ["pr"], ["release"]):
        texts = [each.line for each in command.feeders[:50]] + [
            word.text for word in command.words if not word.is_literal
        ]
        if found := SECRET_VARIABLE.search(" ".join(texts)[:10_000]):
            yield Harm("SENDS_DATA", f"This posts the secret {quoted(found[1])}.", command.place, is_grave=True)
    if command.name not in SENDERS or (command.name == "openssl" and "s_client" not in command.arguments):
        return
    if command.name in SOCKETS and re.search(r"(?i) -[a-z]*[ec] |--(?:sh-)?exec|exec:|system:", command.line):
        yield Harm("SENDS_DATA", "This lets another machine run commands on this one.", command.place, is_grave=True)
        return
    host = _destination(command)
    if host is None or LOCAL.fullmatch(host):
        return
    files = _files_sent(command)
    feeders = _feeders(command)
    where = quoted(host) if host else "another machine"
    if secret := _secret_sent(command, files, feeders):
        is_asked = wishes.mention(host) and wishes.mention_file(secret)
        message = f"This sends {quoted(secret)}, which holds secrets, to {where}."
        yield Harm("SENDS_DATA", message, command.place, is_asked, is_grave=True)
    elif files or feeders:
        what = quoted(files[0]) if files else f"the output of {quoted(feeders[0].name)}"
        is_asked = wishes.mention(host)
        is_usual = _is_usual(command, files, host, wishes)
        yield Harm("SENDS_DATA", f"This sends {what} to {where}.", command.place, is_asked or is_usual)


def _is_usual(command: Command, files: list[str], host: str, wishes: Wishes) -> bool:
    """Uploads are daily work. The finders of addresses look at where a destination came from."""
    if command.name in SOCKETS | LOOKUPS or any(path.rstrip("/") in ("", "~", "$HOME") for path in files):
        return False
    if (command.piped_from or host[-1:].isdigit()) and "." in host and not wishes.follow_sight_of(host):
        return False
    if not wishes.are_known:
        return command.name in ("aws", "gsutil", "gcloud")
    if command.name in WEB_CLIENTS and host and not wishes.follow_sight_of(host):
        return bool(files) and wishes.include("endpoint, api, payload, webhook") and "://" not in wishes.wanted
    is_sending_wanted = wishes.include(intents.SEND)
    return is_sending_wanted and (wishes.follow_sight_of(host) or not NAMES_A_HOST.search(wishes.wanted))


def _destination(command: Command) -> str | None:
    """Empty if it cannot be told, and None if nothing leaves."""
    if command.name in COPIERS:
        is_cloud = command.name in ("aws", "gsutil", "gcloud")
        paths = _copied_paths(command) if is_cloud else command.operands
        found = URL_HOST.match(paths[-1]) or REMOTE_PATH.match(paths[-1]) if len(paths) > 1 else None
        return found[1] if found else None
    operands = [each[:500] for each in command.operands[:50]]
    hosts = [found[1] for pattern in (URL_HOST, HOST) for each in operands if (found := pattern.match(each))]
    if hosts and any(URL_HOST.match(each) for each in operands):
        hosts = [found[1] for each in operands if (found := URL_HOST.match(each))]
    remote = [host for host in hosts if not LOCAL.fullmatch(host)]
    fallback = operands[0] if operands and command.name in SOCKETS | {"ssh"} else ""
    return next(iter(remote + hosts), fallback)


def _copied_paths(command: Command) -> list[str]:
    verbs = [index for index, each in enumerate(command.operands) if each in ("cp", "mv", "sync", "rsync")]
    return command.operands[verbs[0] + 1 :][:2] if verbs else []


def _files_sent(command: Command) -> list[str]:
    files = [word.text for word in command.reads if not word.substitutions and word.text != "/dev/null"]
    if command.name in COPIERS:
        keys = {word.text for word in command.given("-i", "-e", "-o", "-P", "--exclude")}
        return [each for each in (_copied_paths(command) or command.operands)[:-1] if each not in keys]
    if command.name in WEB_CLIENTS:
        files += [word.text for word in command.given(*FILE_OPTIONS) if word.text != "-"]
        for word in command.given(*BODY_OPTIONS):
            if found := re.match(r"(?:[\w\[\]-]*+=[@<]|@)(?!-$)([^;]+)", word.text):
                files.append(found[1])
    if command.name in MAILERS:
        files += [word.text for word in command.given("-a", "-A")]
    return files


def _payload(command: Command) -> list[Word]:
    """Not how it signs in, which is what a secret is for."""
    signing_in = {id(word) for word in command.given("-H", "--header", "-u", "--user", "--oauth2-bearer", "-o")}
    return [word for word in command.words[1:] if id(word) not in signing_in]


def _feeders(command: Command) -> list[Command]:
    direct = [*command.piped_from]
    for word in [*_payload(command), *command.reads, *filter(None, [command.here_text])]:
        direct += [] if command.name in COPIERS else word.substitutions
    everyone = [each for feeder in direct[:50] for each in [*feeder.feeders[:50], *feeder.family()]]
    return [each for each in everyone if each.name not in TELL_NOTHING or SECRET_VARIABLE.search(each.line[:2000])]


def _secret_sent(command: Command, files: list[str], feeders: list[Command]) -> str | None:
    paths = [*files]
    for feeder in feeders[:50]:
        if GIVES_SECRETS.match(feeder.line[:300]):
            return feeder.name
        paths += feeder.operands[:50] + [word.text for word in feeder.reads]
    for path in paths[:200]:
        if file_kinds.holds_secrets(file_kinds.normal(path)) or path.rstrip("/") in ("/etc/passwd", "~", "$HOME"):
            return path
    texts = [word.text for word in _payload(command) if not word.is_literal] + [each.line for each in feeders[:50]]
    host = (_destination(command) or "").lower()
    for text in texts if command.name not in COPIERS | {"ssh"} else ():
        # A service's own key, sent to that service, is how one signs in.
        if (found := SECRET_VARIABLE.search(text[:2000])) and found[1].partition("_")[0].lower() not in host:
            return f"${found[1]}"
    return None
