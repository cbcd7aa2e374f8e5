"""Where the `scouthost` command starts."""

import gc
import os
import sys
from typing import NoReturn


def start() -> NoReturn:
    # Neither modules that are loading nor a graph that is being built are garbage, and by default Python would visit
    # them again and again.
    gc.set_threshold(50_000)
    from scouthost.cli.main import main

    main()


if __name__ == "__main__":
    # `python -m` puts the working directory on the path, where the project's modules would load a second time.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():
        del sys.path[0]
    start()
