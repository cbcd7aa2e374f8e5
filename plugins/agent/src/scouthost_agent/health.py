"""What `scouthost doctor` says about models and agents. It contacts nothing, and runs no agent's code."""

from collections.abc import Iterator

from scouthost import Check, Host, ParameterError
from scouthost_agent.agents import agent_names, find_agent
from scouthost_agent.endpoints import NoModel, choose_endpoint


def check_agents(host: Host) -> Iterator[Check]:
    for name in (None, *host.settings("agent")["endpoints"]):
        subject = f"The endpoint {name}" if name else "The default endpoint"
        try:
            yield Check("ok", f"{subject} is {choose_endpoint(host, name)}. It was not contacted.")
        except NoModel as error:
            yield Check("warning", f"{subject}: {error} Only agents need one.")
        except ParameterError as error:
            yield Check("error", f"{subject}: {error}")
    for name in agent_names(host):
        try:
            find_agent(host, name)
        except ParameterError as error:
            yield Check("warning", f"The agent {name}: {error}")
