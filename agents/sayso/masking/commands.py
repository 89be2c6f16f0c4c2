"""Finds passwords in the options of well-known programs. `-p` is a password to mysql, and a port to ssh."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sayso.masking.names import NAME
from sayso.masking.quoting import WORD, Quoting, Span

_SPACE = r"[ \t]++"
_VALUE = rf"(?:{_SPACE}|=)?"
_NAMED_SECRET = rf"""["'][\w.-]{{0,60}}?(?i:{NAME})\w{{0,30}}+"""

# The programs, and what comes before the secret, from the start of its option.
_OPTIONS = {
    # With a space after -p, these ask for the password, and the next word is something else.
    r"(?:mysql|mariadb)[\w-]{0,20}+|7z[arz]?|rar|unrar": r"-p(?!\d++:\d)",
    r"mongo\w{0,20}+|cqlsh|cypher-shell|useradd|usermod|twine": rf"-p{_VALUE}(?!\d++:\d)",
    rf"(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|acr|oc|cf){_SPACE}login": rf"-p{_VALUE}",
    r"(?:redis|valkey)-(?:cli|benchmark)": rf"-a{_SPACE}",
    r"sqlcmd|bcp|[oi]sql|ipmitool|mosquitto_[ps]ub|zip|unzip": rf"-P{_VALUE}",
    r"ldap[a-z]{3,10}+": rf"-w{_VALUE}",
    r"(?:add-generic|add-internet)-password": rf"-w{_SPACE}",
    r"ssh-keygen": rf"-[NP]{_SPACE}",
    r"openssl": rf"-[kK]{_SPACE}",
    rf"gh{_SPACE}secret": rf"(?:-b|--body){_VALUE}",
    r"smbclient|rpcclient": rf"(?:-U|--user){_VALUE}[^\s%]{{1,200}}+%",
    r"lftp": rf"-u{_VALUE}[^\s,]{{1,200}}+,",
    r"http|https|xh": rf"(?:-a|--auth){_VALUE}[^\s:]{{1,200}}+:",
    r"curl": (
        rf"(?:-[a-zA-Z]{{0,8}}?[uU]|--user|--proxy-user){_VALUE}[^\s:]{{0,200}}+:"
        rf"""|(?:-b|--cookie){_SPACE}["']?[\w.-]{{1,200}}+="""
    ),
    # One quoted assignment, whose value may hold spaces. After `sh -c` the same text would be several commands.
    r"docker|podman|kubectl|export|env": rf"(?:(?:-e|--env|--build-arg|--from-literal){_VALUE})?{_NAMED_SECRET}=",
}
_PROGRAM = re.compile(
    rf"(?<![\w.-])(?:{'|'.join(f'({programs})' for programs in _OPTIONS)})(?:\.exe)?(?=[ \t])", re.IGNORECASE
)
_LEADS = [re.compile(lead) for lead in _OPTIONS.values()]
# A redirection and a continued line do not end a command.
_NEXT_WORD = re.compile(rf"(?:[ \t]|\\\r?\n|[<>]&?|&>|(?!))++(?P<word>{WORD.pattern})")
_SPECIAL = re.compile(r"""[\s;&|<>()"'`\\$]""")

# Here the secret is known by its place. The options after it may be another program's.
_IN_PLACE = re.compile(
    rf"\b(?:sshpass(?:{_SPACE}-v|{_SPACE}-P{_SPACE}\S{{1,40}}+){{0,3}}{_SPACE}-p[ \t]*+"
    rf"|htpasswd{_SPACE}-(?=\w{{0,5}}n)\w{{0,5}}?b\w{{0,5}}+{_SPACE}[\w.@-]{{1,200}}+{_SPACE}"
    rf"|htpasswd{_SPACE}-\w{{0,5}}?b\w{{0,5}}+(?:{_SPACE}[\w.@/~-]{{1,200}}+){{2}}{_SPACE}"
    rf"|mysqladmin(?:{_SPACE}[\w=.-]{{1,200}}+){{0,6}}?{_SPACE}password{_SPACE}"
    rf"|(?:config|configure){_SPACE}set{_SPACE}[\w./:@-]{{0,100}}?(?i:{NAME})\w{{0,30}}+{_SPACE}"
    rf"|vault{_SPACE}login{_SPACE}"
    rf"|login{_SPACE}\S{{1,200}}+\s++password{_SPACE}"
    rf"|ConvertTo-SecureString{_SPACE}(?:-String{_SPACE})?"
    r")(?!-[a-zA-Z-]{1,20}+[\s=])"
)
_PIPED = re.compile(
    rf"""\b(?:echo|printf){_SPACE}(?:(?:-n|["']?%s(?:\\n)?["']?){_SPACE})?"""
    r"""(?P<secret>'[^'\n]{1,200}+'|"[^"\n]{1,200}+"|[^\s;&|]{1,200}+)[ \t]*+\|"""
    r"[^\n;&|]{0,200}?(?:sudo -k?S|chpasswd|--password-stdin|--with-token|passwd --stdin)"
)
_ORACLE_LOGIN = re.compile(r"\b(?:sqlplus|expdp|impdp)(?: -\w){0,3} \w{1,200}+/(?P<secret>[^\s@;&|]++)")


def secrets_in_commands(quoting: Quoting) -> Iterator[Span]:
    """A program counts wherever it is named, so also after `sudo`, `docker exec` or `sh -c`."""
    text = quoting.text
    read_up_to: dict[tuple[int, Span], int] = {}
    for program in _PROGRAM.finditer(text):
        kind, scope = (program.lastindex or 0) - 1, quoting.around(program.start())
        # Reading a command again for each mention of its program would take time in the square of its length.
        if program.start() < read_up_to.get((kind, scope), 0):
            continue
        position = program.end()
        while word := _NEXT_WORD.match(text, position, scope[1]):
            position = word.end()
            if lead := _LEADS[kind].match(text, word.start("word"), scope[1]):
                yield from _secret_after(lead, quoting)
        read_up_to[kind, scope] = position

    position = 0
    while lead := _IN_PLACE.search(text, position):
        spans = list(_secret_after(lead, quoting))
        yield from spans
        position = max([lead.end(), *(end for _, end in spans)])

    for found in (*_PIPED.finditer(text), *_ORACLE_LOGIN.finditer(text)):
        yield from quoting.literal(*found.span("secret"))


def _secret_after(lead: re.Match[str], quoting: Quoting) -> Iterator[Span]:
    start = lead.end()
    scope = quoting.around(lead.start())
    inner = quoting.around(start)
    if inner[0] > lead.start():
        # The lead has opened a quote, as in -u "name:secret".
        yield from quoting.literal(start, inner[1])
    elif word := WORD.match(quoting.text, start, scope[1]):
        yield from quoting.literal(*word.span())


def secrets_in_words(words: Sequence[str]) -> dict[int, list[Span]]:
    """The same for a command that is already split, such as `["mysql", "-psecret"]`. Gives the spans by word."""
    line = " ".join(_SPECIAL.sub("_", word) for word in words)
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    found: dict[int, list[Span]] = {}
    for start, end in secrets_in_commands(Quoting(line)):
        index = bisect_right(starts, start) - 1
        found.setdefault(index, []).append((start - starts[index], end - starts[index]))
    return found
