"""The command line. A plugin's click command takes the host through `pass_host`."""

from scouthost.cli.completion import complete_job, complete_workflow
from scouthost.cli.output import local_time, print_json, print_table, print_text, prints_diverted
from scouthost.cli.session import pass_host

__all__ = [
    "complete_job",
    "complete_workflow",
    "local_time",
    "pass_host",
    "print_json",
    "print_table",
    "print_text",
    "prints_diverted",
]
