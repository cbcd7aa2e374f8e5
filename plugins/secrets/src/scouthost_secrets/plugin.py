"""The plugin's hook."""

from typing import TYPE_CHECKING

from scouthost import Check, hookimpl

if TYPE_CHECKING:
    from scouthost import Host


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost_secrets.env_files import env_variables

    names = {name for name, _ in env_variables(host.root)}
    return [Check("ok", f"Stores and exports are screened for the secrets among {len(names)} variables in .env files")]
