"""The installed plugins, each kept from harming the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import pluggy

from scouthost.plugins import builtin
from scouthost.plugins.discovery import Implementations, InstalledPlugin, find_plugins
from scouthost_hookspecs import hooks

HOST = "scouthost"


class Contribution(NamedTuple):
    plugin: str
    value: Any


class Plugins:
    """The plugins of one host.

    Attributes:
        installed: Each plugin's entry point by name, whether or not it loaded.
        disabled: The names that settings have turned off.
        faults: What went wrong with plugins so far.
    """

    def __init__(self, is_enabled: Callable[[str], bool], report: Callable[[str], None]) -> None:
        self.installed: dict[str, InstalledPlugin] = {}
        self.disabled: set[str] = set()
        self.faults: list[str] = []
        self._report = report
        self._remembered: dict[str, list[Contribution]] = {}
        self._manager = pluggy.PluginManager(HOST)
        self._manager.add_hookspecs(hooks)
        self._manager.register(Implementations(builtin), HOST)
        for entry in find_plugins(HOST):
            if entry.name in self.installed or entry.name == HOST:
                first = self.installed[entry.name].value if entry.name != HOST else "the host"
                self.fault(f"The plugin name {entry.name} is claimed by both {first} and {entry.value}. Uninstall one.")
                continue
            self.installed[entry.name] = entry
            if is_enabled(entry.name):
                self._load(entry)
            else:
                self.disabled.add(entry.name)
        for plugin, module in self.contributions("scouthost_hookspecs"):
            try:
                self._manager.add_hookspecs(module)
            except (ValueError, pluggy.PluginValidationError) as error:
                self.fault(f"The hooks of plugin {plugin} could not be added: {error}")

    def __contains__(self, name: str) -> bool:
        """Whether the plugin is installed, enabled and loaded."""
        return self._manager.has_plugin(name)

    def collect(self, hook: str, /, **arguments: Any) -> list[Any]:
        """Call a hook whose implementations return lists, and join them. A plugin that raises is named and skipped."""
        return [value for _, value in self.contributions(hook, **arguments)]

    def contributions(self, hook: str, /, **arguments: Any) -> list[Contribution]:
        """As `collect`, with the plugin that gave each value. A hook without arguments is called only once."""
        if not arguments and hook in self._remembered:
            return self._remembered[hook]
        found: list[Contribution] = []
        for implementation in self._implementations(hook):
            plugin = implementation.plugin_name
            try:
                values: Any = implementation.function(*(arguments[name] for name in implementation.argnames))
                found += [Contribution(plugin, value) for value in values or ()]
            except Exception as error:
                self.fault(f"Plugin {plugin} failed in {hook}: {type(error).__name__}: {error}")
        if not arguments:
            self._remembered[hook] = found
        return found

    def by_name(self, hook: str, noun: str) -> dict[str, Contribution]:
        """A hook's values by their `name`. Of two with one name, the second is reported and left out."""
        named: dict[str, Contribution] = {}
        for each in self.contributions(hook):
            if (name := getattr(each.value, "name", None)) is None:
                self.fault(f"Plugin {each.plugin} gave a {type(each.value).__name__} in {hook}, not a {noun}.")
            elif name in named:
                self.clash(f"The {noun} {name}", named[name].plugin, each.plugin)
            else:
                named[name] = each
        return named

    def call(self, hook: str, /, **arguments: Any) -> Any:
        """Call a hook as pluggy does, with wrappers and `firstresult`, and let its errors through."""
        return getattr(self._manager.hook, hook)(**arguments)

    def hooks_of(self, plugin: str) -> dict[str, bool]:
        """The hooks that a plugin implements, each with whether it is declared anywhere or marked optional."""
        module = self._manager.get_plugin(plugin)
        return {
            caller.name: caller.has_spec() or any(each.optionalhook for each in caller.get_hookimpls())
            for caller in self._manager.get_hookcallers(module) or ()
        }

    def clash(self, what: str, first: str, second: str) -> None:
        self.fault(
            f"{what} is claimed by both plugin {first} and plugin {second}, whose claim is ignored. Disable one."
        )

    def fault(self, message: str) -> None:
        if message not in self.faults:
            self.faults.append(message)
            self._report(message)

    def _implementations(self, hook: str) -> list[pluggy.HookImpl]:
        caller = getattr(self._manager.hook, hook, None)
        return [each for each in caller.get_hookimpls() if not (each.wrapper or each.hookwrapper)] if caller else []

    def _load(self, entry: InstalledPlugin) -> None:
        try:
            self._manager.register(Implementations(entry.load()), entry.name)
        except (Exception, SystemExit) as error:
            if entry.name in self:
                self._manager.unregister(name=entry.name)
            self.fault(
                f"Plugin {entry.name} failed to load: {type(error).__name__}: {error}. Reinstall it, or set "
                f"`enabled = false` under [plugins.{entry.name}] in plugins.toml."
            )
