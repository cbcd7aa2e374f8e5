"""The installed plugins, each kept from harming the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import pluggy

from scouthost.base.errors import ScouthostError, TaskError
from scouthost.plugins.discovery import InstalledPlugin, find_plugins
from scouthost.plugins.gathering import Gathering, OnlyHooks
from scouthost_hookspecs import Call, hooks

HOST = "scouthost"


class Contribution(NamedTuple):
    """One value of a hook's result, with the plugin that gave it."""

    plugin: str
    value: Any


class Gathered(NamedTuple):
    """What a hook returned, and a function that names the plugin behind any of those values or their tasks."""

    contributions: list[Contribution]
    owner_of: Callable[[object], str]


class Plugins:
    """The plugins of one host.

    Args:
        builtin: The module with the host's own implementations.
        is_enabled: Tells whether the settings let a plugin load.
        report: Told of each fault, once.

    Attributes:
        installed: Each plugin's entry point by name, whether or not it loaded.
        disabled: The names that settings have turned off.
        faults: What went wrong with plugins so far.
    """

    def __init__(self, builtin: object, is_enabled: Callable[[str], bool], report: Callable[[str], None]) -> None:
        self.installed: dict[str, InstalledPlugin] = {}
        self.disabled: set[str] = set()
        self.faults: list[str] = []
        self._report = report
        self._remembered: dict[str, Gathered] = {}
        self._manager = pluggy.PluginManager(HOST)
        self._manager.add_hookspecs(hooks)
        for entry in find_plugins(HOST):
            if entry.name in self.installed or entry.name == HOST:
                first = "the host" if entry.name == HOST else self.installed[entry.name].value
                self.fault(f"The plugin name {entry.name} is claimed by both {first} and {entry.value}. Uninstall one.")
                continue
            self.installed[entry.name] = entry
            if not is_enabled(entry.name):
                self.disabled.add(entry.name)
        # pluggy calls the last one first, so hooks run in the order of the plugins' names, after the host's.
        for name in reversed(self.installed):
            if name not in self.disabled:
                self._load(self.installed[name])
        self._manager.register(_hooks_of(builtin), HOST)
        for plugin, module in self.contributions("scouthost_hookspecs"):
            try:
                self._manager.add_hookspecs(module)
            except pluggy.PluginValidationError as error:  # the fault of whoever implements one, not of their owner
                self.fault(f"Plugin {self._manager.get_name(error.plugin)} is skipped in a hook of {plugin}: {error}")
            except ValueError as error:
                self.fault(f"The hooks of plugin {plugin} could not be added: {error}")

    def __contains__(self, name: str) -> bool:
        """Return whether the plugin is installed, enabled and loaded."""
        return self._manager.has_plugin(name)

    @property
    def loaded(self) -> list[InstalledPlugin]:
        """The entry points of the plugins that are enabled and did load."""
        return [entry for name, entry in self.installed.items() if name in self]

    def collect(self, hook: str, /, **arguments: Any) -> list[Any]:
        """Call a hook whose implementations return lists, and join them. A plugin that raises is named and skipped."""
        return [value for _, value in self.contributions(hook, **arguments)]

    def contributions(self, hook: str, /, **arguments: Any) -> list[Contribution]:
        """Call a hook as `collect` does, and return each value with the plugin that gave it."""
        return self.gather(hook, **arguments).contributions

    def gather(self, hook: str, /, **arguments: Any) -> Gathered:
        """Call a hook that returns lists. One without arguments is called only once."""
        if not arguments and hook in self._remembered:
            return self._remembered[hook]
        caller = getattr(self._manager.hook, hook, None)
        gathering = Gathering(hook, self.fault)
        values = gathering.call(caller.get_hookimpls() if caller else (), arguments)
        gathered = Gathered([Contribution(gathering.owner_of(value), value) for value in values], gathering.owner_of)
        if not arguments:
            self._remembered[hook] = gathered
        return gathered

    def by_name(self, hook: str, noun: str) -> dict[str, Contribution]:
        """Return a hook's values by their `name`. Of two with one name, the second is reported and left out."""
        named: dict[str, Contribution] = {}
        for given in self.contributions(hook):
            # Only the host's own hooks have had the classes of their values checked.
            if (name := getattr(given.value, "name", None)) is None:
                self.fault(f"Plugin {given.plugin} gave a {type(given.value).__name__} in {hook}, not a {noun}.")
            elif name in named:
                self.clash(f"The {noun} {name}", named[name].plugin, given.plugin)
            else:
                named[name] = given
        return named

    def call(self, hook: str, /, **arguments: Any) -> Any:
        """Call a hook as pluggy does, with wrappers and `firstresult`, and let its errors through."""
        return getattr(self._manager.hook, hook)(**arguments)

    def make_call(self, call: Call) -> None:
        """Call `scouthost_call`. A plugin that raises there is not skipped, because it may be a guard."""
        try:
            self._manager.hook.scouthost_call(call=call)
        except ScouthostError:
            raise
        except Exception as error:
            if (plugin := self._raiser_of(error)) == HOST:
                raise
            raise TaskError(f"Plugin {plugin} failed in scouthost_call: {type(error).__name__}: {error}") from error

    def hooks_of(self, plugin: str) -> dict[str, bool]:
        """Return the hooks that a plugin implements, each with whether it is declared anywhere or marked optional."""
        module = self._manager.get_plugin(plugin)
        is_declared = {}
        for caller in self._manager.get_hookcallers(module) or ():
            is_optional = any(implementation.optionalhook for implementation in caller.get_hookimpls())
            is_declared[caller.name] = caller.has_spec() or is_optional
        return is_declared

    def clash(self, what: str, first: str, second: str) -> None:
        self.fault(
            f"{what} is claimed by both plugin {first} and plugin {second}, whose claim is ignored. Disable one."
        )

    def fault(self, message: str) -> None:
        if message not in self.faults:
            self.faults.append(message)
            self._report(message)

    def _raiser_of(self, error: Exception) -> str:
        """Return the plugin whose implementation of `scouthost_call` is the innermost in an error's traceback."""
        import traceback

        implementations = self._manager.hook.scouthost_call.get_hookimpls()
        plugins = {
            getattr(implementation.function, "__code__", None): implementation.plugin_name
            for implementation in implementations
        }
        raiser = HOST
        for frame, _ in traceback.walk_tb(error.__traceback__):
            raiser = plugins.get(frame.f_code, raiser)
        return raiser

    def _load(self, entry: InstalledPlugin) -> None:
        try:
            self._manager.register(_hooks_of(entry.load()), entry.name)
        except (Exception, SystemExit) as error:
            if entry.name in self:
                self._manager.unregister(name=entry.name)
            self.fault(
                f"Plugin {entry.name} failed to load: {type(error).__name__}: {error}. Reinstall it, or set "
                f"`enabled = false` under [plugins.{entry.name}] in plugins.toml."
            )


def _hooks_of(plugin: object) -> OnlyHooks:
    return OnlyHooks({name: getattr(plugin, name, None) for name in dir(plugin)})
