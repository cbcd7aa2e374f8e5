"""What the last scan of a script's imports learnt. It is keyed by files' content, so an old entry is only unused."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost import ParameterError, make_ignored_folder


class ScanCache:
    """Failing to read or write it, as in a read-only project, costs only time."""

    def __init__(self, root: Path, script: str) -> None:
        self._cache = root / "var/cache"
        self._file = self._cache / "authoring" / f"imports-{hashlib.sha256(os.fsencode(script)).hexdigest()[:32]}.json"

    def load(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def store(self, known: dict[str, Any]) -> None:
        with suppress(OSError, ParameterError):
            make_ignored_folder(self._cache)
            self._file.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self._file.parent, delete=False) as partial:
                json.dump(known, partial)
            os.replace(partial.name, self._file)
