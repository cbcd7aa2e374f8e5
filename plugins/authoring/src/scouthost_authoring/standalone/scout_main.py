"""Answer one request about a python_task. It comes as JSON on stdin; the answer goes to a descriptor of its own, so
that nothing which the script prints can be taken for it.
"""

from __future__ import annotations

import importlib
import json
import os
import sys


def main() -> None:
    request = json.load(sys.stdin)
    os.set_inheritable(request["descriptor"], False)
    module, _, name = request["function"].partition(":")
    function = getattr(importlib.import_module(module), name)
    # Only now, so that a script named like a standard module cannot break the imports above.
    sys.path[:0] = request["path"]
    answer = function(request["source"].encode("latin-1"), **request["arguments"])
    with open(request["descriptor"], "w") as stream:
        stream.write(json.dumps(answer) + "\n")


if __name__ == "__main__":
    main()
