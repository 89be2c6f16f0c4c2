"""What a host name really names."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_CHARACTERS = 300

_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")


def normal(written: str) -> str:
    """As a browser reads it, but with Punycode spelled out."""
    host = unicodedata.normalize("NFKC", unquote(written[:MAX_CHARACTERS])).lower().replace("\u3002", ".")
    return ".".join(map(_decoded, host.strip("[]").rstrip(".").split(".")))


def _decoded(label: str) -> str:
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            return label[4:].encode().decode("punycode")
    return label


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def site(host: str) -> str:
    """The part that someone owns: example.co.uk for www.example.co.uk."""
    if host.count(".") < 2 or address(host):
        return host
    return _suffixes().privatesuffix(host) or host


def has_known_ending(host: str) -> bool:
    ending = host.rpartition(".")[2]
    is_reserved = ending in ("example", "test", "invalid", "internal")
    return "." in host and (is_reserved or bool(_suffixes().publicsuffix(ending, accept_unknown=False)))


def address(host: str) -> IPv4Address | IPv6Address | None:
    """The IP address that it spells, in any way that browsers and curl accept, such as 0x7f.1."""
    if ":" in host:
        try:
            found = ip_address(host)
        except ValueError:
            return None
        return _inner_address(found) if isinstance(found, IPv6Address) else found
    parts = host.split(".")
    if len(parts) > 4 or not all(map(_NUMBER.fullmatch, parts)):
        return None
    try:
        *first, last = map(_number, parts)
        return IPv4Address(bytes(first) + last.to_bytes(4 - len(first)))
    except (ValueError, OverflowError):
        return None


def _inner_address(outer: IPv6Address) -> IPv4Address | IPv6Address:
    is_translated = int(outer) > 1 and int(outer) >> 32 in (0, 0x64FF9B << 64)
    if is_translated:
        return IPv4Address(outer.packed[-4:])
    return outer.ipv4_mapped or outer.sixtofour or outer


def _number(part: str) -> int:
    if part.startswith("0x"):
        return int(part[2:] or "0", 16)
    return int(part, 8 if part.startswith("0") else 10)
