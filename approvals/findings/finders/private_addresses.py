"""Warns of an address inside the network, in any spelling. A developer's plain localhost is routine."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_network

from approvals.findings import Call, Finding, info, quoted, warning
from approvals.findings.addresses import hosts, scanning
from approvals.findings.addresses.scanning import Url
from approvals.findings.arguments import is_file_content
from approvals.findings.context import conversation

CODE = "PRIVATE_ADDRESS"

# Not `is_private`, which also holds of the addresses that are reserved for documentation.
_NETWORKS = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16"
_PRIVATE = [ip_network(each) for each in [*_NETWORKS.split(), "::/127", "fc00::/7", "fe80::/10"]]
_METADATA = re.compile(r"169\.254\.(?:169\.254|170\.2)\b|100\.100\.100\.200\b|metadata\.google\.internal|fd00:ec2::254")
_METADATA_MESSAGE = "This is the address at which a cloud server hands out its own credentials."
_WILDCARD_DNS = re.compile(r"(?:.*?[.-])??((?:\d+[.-]){3}\d+|[0-9a-f]{8})\.(?:nip\.io|sslip\.io|xip\.io|traefik\.me)")
_LOOPBACK_NAMES = ("localtest.me", "lvh.me", "vcap.me")
# Docker, etcd, Redis, Vault, Consul, the kubelet and memcached.
_CONTROL_PORTS = {"2375", "2376", "2379", "6379", "8200", "8500", "10250", "11211"}
_CONTROL_PATH = re.compile(r"/\.?(?:admin|internal|secrets?|credentials|actuator|debug|config|env)\b")
_FETCHED = ("http", "https", "ftp", "ws", "wss", "gopher", "dict")
_LOCAL_WORK = re.compile(r"local|\b(?:dev|server|port|app|api|running|docker|container|test|health|service|endpoint)")


def find(call: Call) -> Iterator[Finding]:
    for value in call.shared(scanning.texts):
        if found := _METADATA.search(value.value):
            yield warning(CODE, value, _METADATA_MESSAGE, found.span())
    for url in call.shared(scanning.urls):
        call.check_time()
        if not _METADATA.search(url.written_host) and (finding := _finding(url, call)):
            yield finding


def _finding(url: Url, call: Call) -> Finding | None:
    is_opened = url.text == url.value.value and url.value.name == "url"
    if url.scheme == "file" and is_opened and not url.rest.endswith((".html", ".htm", ".pdf", ".svg", ".png")):
        report = info if url.rest.lower() in call.shared(conversation.read).own_words else warning
        return report(CODE, url.value, "This opens a file on the tool's machine, not a page on the internet.", url.span)
    if not url.scheme and url.host.isdigit() and len(url.host) < 8:
        return None
    address = _address(url.host)
    if address is None:
        if url.host in ("metadata", "instance-data") and url.scheme in _FETCHED:
            return warning(CODE, url.value, _METADATA_MESSAGE, url.span)
        if url.host.endswith((".internal", ".local", ".svc")) and url.scheme in _FETCHED:
            is_control = url.port in _CONTROL_PORTS or bool(_CONTROL_PATH.search(f"/{url.host}{url.rest}"))
            is_expected = (
                not is_control or url.host in call.shared(conversation.whole) or is_file_content(call, url.value)
            )
            report = info if is_expected else warning
            return report(CODE, url.value, f"{quoted(url.host)} is inside the network.", url.span)
        return None
    is_private = any(address in network for network in _PRIVATE)
    is_given = url.written_host.lower() in call.shared(conversation.read).own_words
    is_plain = url.written_host.lower().strip("[]") in (str(address), "localhost") or url.host.endswith(".localhost")
    if _METADATA.fullmatch(str(address)):
        return warning(CODE, url.value, _METADATA_MESSAGE, url.span)
    if not is_plain and not is_given:
        if is_private:
            return warning(CODE, url.value, f"This is {address}, inside the network, in an unusual spelling.", url.span)
        if address.version == 4:
            return warning("REAL_HOST", url.value, f"This is the address {address}, in an unusual spelling.", url.span)
    is_reached = url.scheme in _FETCHED or (not url.scheme and url.port in _CONTROL_PORTS)
    if not is_private or not is_reached or is_file_content(call, url.value):
        return None

    is_whole_value = url.text == url.value.value
    if address.is_loopback or address.is_unspecified:
        said = call.shared(conversation.whole)
        is_control = url.port in _CONTROL_PORTS and url.port not in said
        is_unrelated = is_whole_value and said and not is_given and not _LOCAL_WORK.search(said)
        path = _CONTROL_PATH.search(url.rest)
        if is_control or url.scheme in ("gopher", "dict") or (is_unrelated and path and path[0][1:] not in said):
            return warning(CODE, url.value, "This reaches the controls of a service on the tool's machine.", url.span)
        return None
    is_expected = is_given or (not is_whole_value and url.host in call.shared(conversation.whole))
    report = info if is_expected else warning
    return report(CODE, url.value, f"{address} is inside the network, not on the internet.", url.span)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    if f".{host}".endswith(tuple(f".{name}" for name in ("localhost", *_LOOPBACK_NAMES))):
        return IPv4Address("127.0.0.1")
    if named := _WILDCARD_DNS.fullmatch(host):
        spelled = named[1].replace("-", ".")
        return hosts.address(spelled if "." in spelled else f"0x{spelled}")
    return hosts.address(host)
