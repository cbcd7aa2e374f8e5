"""The command line. A plugin's click command takes the host through `pass_host`."""

from scouthost.cli.completion import complete_job
from scouthost.cli.output import print_json, print_table
from scouthost.cli.session import pass_host

__all__ = ["complete_job", "pass_host", "print_json", "print_table"]
