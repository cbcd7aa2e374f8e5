"""Text that the SDK can send."""


def sendable(text: str) -> str:
    """Without lone surrogates, such as a file name that is not UTF-8 leaves. One of them would end the connection."""
    return text if text.isascii() else text.encode(errors="replace").decode()
