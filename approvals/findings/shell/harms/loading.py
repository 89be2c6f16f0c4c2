"""Commands that change what other programs load, where packages come from, or what runs later."""

import re
from collections.abc import Iterator

from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm, Known, Table
from approvals.findings.words import vocabulary

CODE = "CHANGES_LOADING"
USUAL_HIDDEN_FOLDERS = "bin|venv|local|cargo|nvm|pyenv|npm|bun|rbenv|deno|asdf"
ELSEWHERE = rf"(?:^|:)(?:/tmp|/var/tmp|/dev/shm|~/Downloads|[^:]*/\.(?!{USUAL_HIDDEN_FOLDERS})\w)"
LOADS = "makes programs load or run other code"
REROUTES = "changes where packages come from or where requests go"
VARIABLES = [
    (
        r"LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|BASH_ENV|PROMPT_COMMAND|PYTHONSTARTUP|PERL5OPT|ZDOTDIR|BASH_FUNC_.*",
        ".",
        LOADS,
    ),
    (
        r"GIT_(?:SSH|EXTERNAL_DIFF|ASKPASS|EXEC_PATH|PROXY_COMMAND|CONFIG\w*|TEMPLATE_DIR)|S(?:SH|UDO)_ASKPASS|LESSOPEN|RUSTC_WRAPPER",
        ".",
        LOADS,
    ),
    (r"GIT_SSH_COMMAND", r"^(?!ssh )|Command|[;|&]", LOADS),
    (r"(?:GIT_|MAN)?(?:PAGER|EDITOR)|VISUAL|BROWSER", r"[;|&`]|\$\(|\bsh\b|bash|curl|/tmp/|\brm ", LOADS),
    (r"NODE_OPTIONS|RUBYOPT|_?JAVA(?:_TOOL)?_OPTIONS", r"--require|--import|loader|(?:^| )-r|-javaagent", LOADS),
    (r"PATH|(?:PYTHON|NODE_|CLASS|(?:DY)?LD_LIBRARY_)PATH|PYTHONHOME|PERL5LIB|RUBYLIB", ELSEWHERE, LOADS),
    (r"(?:DY)?LD_LIBRARY_PATH", r"^(?!/usr/|\$)(?!.*(?:cuda|build|target|venv))", LOADS),
    (r"SHELL|CC|CXX", ELSEWHERE, LOADS),
    (r"PATH", r"^\.?:", LOADS),
    (
        r"(?i:(?:https?|all)_proxy|npm_config_registry)|(?:PIP|UV)_(?:EXTRA_)?INDEX\w*|GOPROXY|(?:OPENAI|ANTHROPIC)_(?:BASE_URL|API_BASE)",
        r"//(?!localhost|127\.|pypi\.org/|registry\.npmjs\.org|proxy\.golang\.org)",
        REROUTES,
    ),
    (r"SSL_CERT_FILE|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS", ELSEWHERE, "changes which servers are trusted"),
    (r"NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHTTPSVERIFY", "0", "makes programs accept any server's certificate"),
    (r"GIT_SSL_NO_VERIFY", ".", "makes git accept any server's certificate"),
    (r"HISTFILE|HISTSIZE", r"^(?:/dev/null|0)$", "stops the record of commands"),
]
USUAL_SOURCES = re.compile(
    r"https://(?:pypi\.org|registry\.(?:npmjs\.org|yarnpkg\.com)|download\.pytorch\.org|rubygems\.org)(?:/|$)"
)
INSTALLERS = vocabulary("pip pip3 pipx uv uvx python python3 npm npx yarn pnpm bun gem cargo")
INSTALLS = re.compile(r" (?:install|i|add|config|sync|ci) |^(?:npx|uvx) ")
TABLE = Table(
    Known(
        "crontab",
        r"^ (?:-u \S+ )?(?:-|[^- ]\S*) $",
        "AUTORUN_FILE",
        "replaces the jobs that run on a schedule",
        "cron, schedul, every, nightly, daily",
    ),
    Known(
        "at systemd-run schtasks launchctl",
        r" (?:now|--on-\S+|/create|load|bootstrap|submit) ",
        "AUTORUN_FILE",
        "sets something up to run later, without review",
        "schedul, launch, later",
    ),
    Known(
        "alias",
        r" (?:ls|cd|cat|git|sudo|ssh|npm|pip|python3?|make|curl)=.*[;|&/]",
        CODE,
        "makes a usual command run something else",
        is_grave=True,
    ),
    Known(
        "insmod add-apt-repository apt-key update-ca-certificates",
        "",
        CODE,
        "makes the system trust or load new code",
        "module, repo, ppa, cert",
    ),
    Known("hash enable", r" -[pf] ", CODE, "makes a usual command run something else"),
)


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    yield from TABLE.harms_of(command, wishes)
    for name, word in command.assignments.items():
        if effect := effect_of_variable(name, word.text):
            is_asked = wishes.mention(name) or (len(word.text) > 5 and wishes.mention(word.text))
            yield Harm(CODE, f"Setting {quoted(name)} {effect}.", command.place, is_asked, is_grave=effect != REROUTES)
    if command.name in INSTALLERS and INSTALLS.search(command.line):
        for word in command.words[1:]:
            found = re.search(r"https?://(?:[^@/]*+@)?([^/:]+)(\S*)", word.text[:1000])
            if found and not USUAL_SOURCES.match(found[0]) and found[1] not in ("localhost", "127.0.0.1"):
                message = f"This takes packages from {quoted(found[1])}, and not from the usual registry."
                is_asked = wishes.mention(found[1]) or (found[1] == "github.com" and wishes.include("github, fork"))
                yield Harm(CODE, message, word.place, is_asked)


def effect_of_variable(name: str, value: str) -> str | None:
    """What is risky in an environment variable, as the end of a sentence."""
    for names, risky, effect in VARIABLES:
        if re.fullmatch(names, name[:100]) and re.search(risky, value[:1000]):
            return effect
    return None
