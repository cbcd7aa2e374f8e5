import os
import sys

from scouthost.cli.main import main

# `python -m` puts the working directory on the path, where the project's modules would load a second time.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]
main()
