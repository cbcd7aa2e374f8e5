"""The project's secrets as an agent needs them: with the models' keys, and for whole messages."""

import json

import scouthost_secrets
from scouthost import Host
from scouthost_agent.chats.reading import Message
from scouthost_agent.chats.records import JSON_ROLES, json_message
from scouthost_agent.endpoints import model_keys
from scouthost_agent.pictures import is_data_url


class Secrets(scouthost_secrets.Secrets):
    """The project's secrets, and the key of every provider and endpoint, whatever its variable is called."""

    def __init__(self, host: Host) -> None:
        super().__init__(host, model_keys(host))

    def redact_message(self, message: Message) -> Message:
        """Return a message without secrets. A tool's call or output is redacted as data, so that it stays JSON."""
        role, content = message
        if role == "image" and is_data_url(content):
            return message  # a short secret may turn up in base64 by chance
        if role in JSON_ROLES:
            try:
                record = json.loads(content)
                safe = self.redact_data(record)
            except (ValueError, RecursionError):
                return Message(role, self.redact(content))
            return message if safe == record else json_message(role, safe)
        return Message(role, self.redact(content))
