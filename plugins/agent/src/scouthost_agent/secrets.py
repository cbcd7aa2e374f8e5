"""The project's secrets as an agent needs them: with the models' keys, and for whole messages."""

import json

import scouthost
from scouthost_agent.chats.history import json_message
from scouthost_agent.chats.reading import Message
from scouthost_agent.endpoints import model_keys


class Secrets(scouthost.Secrets):
    """The host's secrets, and the key of every provider and endpoint, whatever its variable is called."""

    def __init__(self, host: scouthost.Host) -> None:
        super().__init__(host, model_keys(host))

    def redact_message(self, message: Message) -> Message:
        """Return a message without secrets. A tool's call or output is redacted as data, so that it stays JSON."""
        role, content = message
        if role in ("function_call", "function_call_output"):
            try:
                record = json.loads(content)
                safe = self.redact_data(record)
            except (ValueError, RecursionError):
                return Message(role, self.redact(content))
            return message if safe == record else json_message(role, safe)
        return Message(role, self.redact(content))
