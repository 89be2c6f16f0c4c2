"""Warns of a URL that goes somewhere other than it seems to."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.addresses import hosts, scanning, well_known
from approvals.findings.addresses.scanning import Url
from approvals.findings.arguments import is_file_content
from approvals.findings.context import conversation
from approvals.findings.words import vocabulary

_COMMON_ENDINGS = {"com", "org", "net", "gov", "edu", "example"}
_SERVICES = vocabulary("www api app dev docs mail cdn git static staging status help support shop hooks files db")
# These put their customers' whole names in front of their own.
_HOSTING_ENDINGS = (".amazonaws.com", ".googleapis.com", ".cloudflare.net", ".edgekey.net", ".outlook.com", ".arpa")
_ONWARD = re.compile(
    r"[?&](?:url|u|q|to|next|goto|dest|destination|target|continue|redir|(?:redirect|return)(?:_?(?:to|ur[li]))?)"
    r"=(?:https?:)?//([^&\s]++)",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"""(?:\A\s*+|\]\(\s*+|href=["']?)(?:javascript:\S|vbscript:\S|data:text/html)""", re.IGNORECASE)


def find(call: Call) -> Iterator[Finding]:
    for url in call.shared(scanning.urls):
        call.check_time()
        if message := _disguise(url, call):
            yield warning("REAL_HOST", url.value, message, url.span)
    for mailbox in call.shared(scanning.mailboxes):
        call.check_time()
        if apparent := _borrowed_name(mailbox.host, call):
            message = f"This address belongs to {quoted(hosts.site(mailbox.host))}, not to {quoted(apparent)}."
            yield warning("REAL_RECIPIENT", mailbox.value, message, mailbox.span)
    for value in call.shared(scanning.texts):
        call.check_time()
        if ":" in value.value and not is_file_content(call, value) and (script := _SCRIPT.search(value.value)):
            yield warning("REAL_HOST", value, "This link runs a script instead of opening a site.", script.span())


def _disguise(url: Url, call: Call) -> str | None:
    if url.scheme not in ("", "http", "https", "ftp", "ws", "wss", "git+https"):
        return None
    user = hosts.normal(re.split(r"[:/&;]", unquote(url.user))[0])
    if "@" not in user and hosts.has_known_ending(user) and hosts.site(user) != hosts.site(url.host):
        return f"This address goes to {quoted(url.host)}: the name before its @ is not where it leads."
    if re.match(r"\\[^/\s]*@", url.rest):
        return "Programs disagree on which host this address names, because of its backslash."
    if re.search(r"%(?:2[eE]|[46][1-9a-fA-F]|[57][0-9aA])", url.written_host):
        return f"This address goes to {quoted(url.host)}, whose name is written in code."
    if apparent := _borrowed_name(url.host, call):
        return f"This address goes to {quoted(hosts.site(url.host))}, not to {quoted(apparent)}."
    if url.host.startswith("localhost.") and hosts.has_known_ending(url.host) and url.host.count(".") > 1:
        return f"This address goes to {quoted(hosts.site(url.host))}, not to the tool's own machine."
    if re.match(r"[#?]@[\w-]+\.\w", url.rest):
        return f"This address goes to {quoted(url.host)}: the name after its @ is not where it leads."
    if (onward := _ONWARD.search(unquote(url.rest))) and not is_file_content(call, url.value):
        target = hosts.normal(scanning.parts_of(onward[1])[1])
        is_elsewhere = hosts.has_known_ending(target) and hosts.site(target) != hosts.site(url.host)
        if is_elsewhere and not scanning.is_site_given(target, call):
            return f"This address starts at {quoted(url.host)}, but can lead on to {quoted(target)}."
    return None


def _borrowed_name(host: str, call: Call) -> str | None:
    """Another site's name at the front of this one, as in bank.com.other.net and bank.com-login.net."""
    if host.count(".") < 2 or host.endswith(_HOSTING_ENDINGS):
        return None
    site = hosts.site(host)
    given = call.shared(scanning.hosts_given)
    for edge in re.finditer(r"[.-]", host):
        front = host[: edge.start()]
        # In shop.com.au, "com" is part of the ending.
        if "." not in front or edge.end() >= len(host) - len(site.partition(".")[2]):
            continue
        is_named = front in given and hosts.has_known_ending(front)
        name, ending = front.split(".")[-2:]
        is_a_site = (ending in _COMMON_ENDINGS and name not in _SERVICES) or f"{name}.{ending}" in well_known.SITES
        if (is_named or is_a_site) and host not in call.shared(conversation.read).own_words and site not in given:
            return front
    return None
