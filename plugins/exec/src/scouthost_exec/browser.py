"""Running Playwright's test runner with a configuration of our own."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from scouthost import Context, ParameterError, TaskError, make_ignored_folder
from scouthost_exec.running import check_timeout, run
from scouthost_exec.sandbox import bubblewrap
from scouthost_exec.sandbox.grants import cache_folder
from scouthost_exec.sandbox.localhost import Localhost
from scouthost_exec.sandbox.toolchains import Tool, program_folders
from scouthost_exec.scripts import chosen_code, encoded, find_program

if TYPE_CHECKING:
    from scouthost import Host

_MOST_SCREENSHOTS = 50
_RUNNER = "@playwright/test/cli.js"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# On the code's first line, so that errors keep their line numbers.
_IMPORT = "import { test, expect } from '@playwright/test'; "


class Options(NamedTuple):
    url: str
    headless: bool
    trace: bool
    video: bool
    timeout: float
    extra_args: str


def run_playwright(context: Context, code: str | None, file: Path | None, options: Options) -> dict[str, Any]:
    host = context.host
    network = not _is_served_by_a_command(host, options.url)
    if network:
        host.check_network("playwright")
    code = chosen_code(context, code, file)
    extra_args = _checked_arguments(options)
    node, modules = find_program(host.root, "node"), find_modules(host.root)
    if not node or not modules:
        raise TaskError("It needs Node.js and @playwright/test. Run `npm install -D @playwright/test` in the project.")
    chromium, downloads = find_chromium(host), downloads_folder()
    if not chromium and not any(downloads.glob("chromium*")):
        raise TaskError("There is no browser. Install chromium, or name one with `chromium` under [plugins.exec].")
    display = _display(host, options)

    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
    results = _new_path(host, f"runs/{name}")
    results.mkdir()
    if file is None:
        file = _new_path(host, f"scripts/{name}.spec.ts")
        file.write_bytes(encoded(code if re.search(r"""['"]@?playwright/test['"]""", code) else _IMPORT + code, "code"))
    configuration = context.files.resolve() / "playwright.config.cjs"
    configuration.write_text(_configuration(file.resolve(), results, chromium, options))

    tools = [Tool(str(modules)), Tool(str(downloads))]
    if chromium:
        tools += program_folders(chromium, os.path.realpath(Path.home()))
    variables = {
        "BASE_URL": options.url,
        "NODE_PATH": str(modules),
        "PLAYWRIGHT_BROWSERS_PATH": str(downloads),
        "XDG_CONFIG_HOME": str(context.files.resolve()),  # Chromium stops if it cannot write there
        "FORCE_COLOR": "0",
    }
    command = [*display, node, str(modules / _RUNNER), "test", "--config", str(configuration), *extra_args]
    result = run(context, "playwright", command, None, variables=variables, tools=tools, network=network)
    reports = {
        "results_dir": "",
        "report_json": "report.json",
        "html_report_dir": "html",
        "html_index": "html/index.html",
    }
    paths = {key: results / name for key, name in reports.items()}
    result["screenshots"] = _screenshots(host, result.get("changed", {}), results / "artifacts")
    return result | {key: host.access.relative(path) if path.exists() else None for key, path in paths.items()}


def _screenshots(host: Host, changed: dict[str, Any], artifacts: Path) -> list[str]:
    """Return the pictures that the tests saved in the project, and then those among the run's artifacts."""
    written = [*changed.get("created", ()), *changed.get("modified", ())]
    places = [host.root / name for name in written if not name.startswith(".playwright/")]
    pictures = []
    for place in (*places, artifacts):
        files = sorted(place.rglob("*")) if place.is_dir() and not place.is_symlink() else [place]
        pictures += [host.access.relative(file) for file in files if file.suffix.lower() in (".png", ".jpg", ".jpeg")]
    return list(dict.fromkeys(pictures))[:_MOST_SCREENSHOTS]


def find_modules(root: Path) -> Path | None:
    """The node_modules that holds the test runner: the project's, one above it, one on NODE_PATH, or a global one."""
    places = [folder / "node_modules" for folder in (root, *root.parents)]
    places += map(Path, filter(os.path.isabs, os.environ.get("NODE_PATH", "").split(os.pathsep)))
    if program := shutil.which("playwright"):
        places += Path(program).resolve().parents
    return next((place for place in places if (place / _RUNNER).is_file()), None)


def find_chromium(host: Host) -> str | None:
    if not (named := host.settings("exec")["chromium"]):
        # Its folder is shown to the sandbox, so it must not be a link that a command made.
        return next(filter(None, (bubblewrap.trusted_program(host, name) for name in _BROWSERS)), None)
    if program := shutil.which(host.root / os.path.expanduser(named) if "/" in named else named):
        return str(program)
    raise TaskError(f"The setting chromium is {named}, which is no program. Give the browser's path.")


def downloads_folder() -> Path:
    """Where `playwright install` puts browsers, and the ffmpeg that video needs."""
    if os.path.isabs(named := os.environ.get("PLAYWRIGHT_BROWSERS_PATH", "")):
        return Path(named)
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual, "ms-playwright")


def _is_served_by_a_command(host: Host, url: str) -> bool:
    """Return whether a URL is for the localhost that the project's commands share, so that it needs no network."""
    with suppress(ValueError):  # which is reported with the other arguments
        parts = urlsplit(url)
        is_local = re.fullmatch(r"(.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1", parts.hostname or "")
        if is_local and (localhost := Localhost.join(host, cache_folder(str(host.root)))):
            # A model has no other localhost, so it may be ahead of a server that is still starting.
            port = parts.port or (443 if parts.scheme == "https" else 80)
            is_served = host.caller.is_model or localhost.has_listener(port)
            localhost.release()
            return is_served and bubblewrap.choose(host).program is not None
    return False


def _checked_arguments(options: Options) -> list[str]:
    check_timeout(options.timeout)
    try:
        scheme = urlsplit(options.url).scheme
        arguments = shlex.split(options.extra_args)
    except ValueError as error:
        raise ParameterError(f"url or extra_args cannot be read: {error}. Check its brackets and quotes.") from None
    if scheme not in ("http", "https", "file", "about", "data"):
        raise ParameterError(f"url is {options.url[:200]!r}. Give a whole one, such as http://localhost:3000.")
    return arguments


def _display(host: Host, options: Options) -> list[str]:
    """The user's own display would let a command type into other windows, so the sandbox gets a virtual one."""
    if options.headless or not bubblewrap.choose(host).program:
        return []
    if program := find_program(host.root, "xvfb-run"):
        return [program, "--auto-servernum"]
    raise ParameterError("The sandbox has no display. Leave headless on, or install xvfb for a virtual one.")


def _new_path(host: Host, name: str) -> Path:
    """A path in .playwright. Commands can write that folder, so where it leads is checked."""
    folder = host.access.check_write(".playwright")
    host.access.check_write(folder / ".gitignore")
    make_ignored_folder(folder)
    # Without it, a project of ES modules could not use `require`, or a runner on NODE_PATH.
    if not (package := host.access.check_write(folder / "package.json")).exists():
        package.write_text('{"type": "commonjs"}\n')
    path = host.access.check_write(folder / name)
    path.parent.mkdir(exist_ok=True)
    return path


def _configuration(file: Path, results: Path, chromium: str | None, options: Options) -> str:
    settings = {
        "testDir": str(file.parent),
        "respectGitIgnore": False,
        "timeout": round(options.timeout * 1000),
        "outputDir": str(results / "artifacts"),
        "reporter": [
            ["list"],
            ["json", {"outputFile": str(results / "report.json")}],
            ["html", {"outputFolder": str(results / "html"), "open": "never"}],
        ],
        "use": {
            "baseURL": options.url,
            "headless": options.headless,
            "screenshot": "on",
            "trace": "on" if options.trace else "off",
            "video": "on" if options.video else "off",
            "launchOptions": {"executablePath": chromium} if chromium else {},
        },
    }
    only_this_file = json.dumps(f"^{re.escape(str(file))}$")
    return f"module.exports = {{...{json.dumps(settings)}, testMatch: new RegExp({only_this_file})}};\n"
