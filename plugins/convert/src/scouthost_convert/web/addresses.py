"""Which text is a URL, and which addresses may be fetched. Nothing here touches the network."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_URL = re.compile(r"(?:[a-z][a-z0-9+.-]*:/|(?:data|file|javascript|mailto):\S)[^\n<]*", re.IGNORECASE)
_NAT64 = ip_network("64:ff9b::/96")
# The instance metadata services that lie outside the link-local ranges: Alibaba's, and AWS's and Google's over IPv6.
_METADATA = {ip_address(address) for address in ("100.100.100.200", "fd00:ec2::254", "fd20:ce::254")}


def is_url(text: str | None) -> bool:
    """Return whether a text is a URL of any scheme, and so not HTML."""
    return text is not None and _URL.fullmatch(text.strip()) is not None


def is_forbidden(address: str) -> bool:
    """Return whether an IP address is link-local, or another at which a cloud hands out its machine's credentials."""
    parsed: IPv4Address | IPv6Address = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):
        translated = IPv4Address(parsed.packed[-4:]) if parsed in _NAT64 else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or translated or parsed
    return parsed.is_link_local or parsed in _METADATA
