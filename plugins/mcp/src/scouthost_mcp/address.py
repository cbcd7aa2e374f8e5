"""Spelling an HTTP server's address. It needs no SDK, which takes seconds to load."""


def url_of(address: str, port: int) -> str:
    return f"http://{bracketed(address)}:{port}/mcp"


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address
