"""Writing and applying patches."""


def apply(host, patch, **inputs):
    return host.job("ComputerUse", "patch", patch=patch, **inputs).run()


def unified(hunks, old="a/f", new="b/f"):
    return f"--- {old}\n+++ {new}\n{hunks}"


def envelope(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def update(hunks, path="f"):
    return envelope(f"*** Update File: {path}\n{hunks}")
