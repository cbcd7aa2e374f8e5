"""What each vendor refuses, in words like its own. Each rule returns why a request is refused, or None."""

import io
import json
import re

from PIL import Image

from support.model_requests import digest

ANY_SIGNATURE = "skip_thought_signature_validator"


def fault_of(request, server):
    rules = [_pairing, _tools, _pictures, *_RULES.get(server.vendor, ()), _context]
    return next(filter(None, (rule(request, server) for rule in rules)), None)


def _pairing(request, server):
    waiting, seen = [], set()
    for kind, value in request.pairing:
        if kind == "call":
            if value in seen:
                return "the ids of tool calls must be unique"
            seen.add(value)
            waiting.append(value)
        elif kind == "output":
            if value not in waiting:
                return "a tool's output answers no call"
            waiting.remove(value)
        elif waiting and value != "assistant":
            break
    return "a tool call is not followed by its output" if waiting else _arguments(request)


def _arguments(request):
    for role, text in request.events:
        if role == "call":
            try:
                json.loads(text.partition(" ")[2])
            except ValueError:
                return "a tool call's arguments are not JSON"
    return None


def _tools(request, server):
    if request.api != "anthropic" and len(request.tools) > 128:
        return f"Invalid 'tools': array too long. Expected an array with maximum length 128, got {len(request.tools)}."
    if not all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in request.tools):
        return "a tool's name does not match the pattern"
    if "tool_choice" in request.body and not request.tools:
        return "'tool_choice' is only allowed when 'tools' are specified."
    return None


def _pictures(request, server):
    # Ollama leaves out a picture without a word.
    if request.pictures and not server.takes_pictures and server.vendor != "ollama":
        return "Invalid content type. image_url is only supported by certain models."
    for message in request.body.get("messages", ()):
        if message["role"] == "tool" and not isinstance(message["content"], str):
            return "a message with the role 'tool' holds text alone"
    for media_type, content in request.pictures:
        with Image.open(io.BytesIO(content)) as image:
            if media_type != Image.MIME[image.format] or getattr(image, "is_animated", False):
                return "the picture is animated, or is not of its media type"
            if max(image.size) > 8000 or len(content) * 4 / 3 > 5 << 20:
                return "the picture exceeds 8000 pixels or 5 MB"
    return None


def _context(request, server):
    tokens, context = request.tokens(), server.context
    if context is None or server.vendor == "ollama":
        return None
    if server.vendor == "deepseek" and tokens + (limit := request.body.get("max_tokens", 0)) > context:
        return f"This model's maximum context length is {context} tokens. However, you requested {tokens + limit}."
    if tokens <= context:
        return None
    return {
        "anthropic": f"prompt is too long: {tokens} tokens > {context} maximum",
        "gemini": f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({context}).",
        "openai": f"request ({tokens} tokens) exceeds the available context size ({context} tokens)",
    }.get(server.vendor, "Your input exceeds the context window of this model. Please adjust your input.")


def _openai_parameters(request, server):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    if request.api == "chat" and request.tools:
        return "Function tools are not supported for this model in /v1/chat/completions. Please use /v1/responses."
    if request.api == "chat" and "max_tokens" in request.body:
        return "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    known = ResponseCreateParamsStreaming if request.api == "responses" else CompletionCreateParamsStreaming
    for name in request.body:
        if name not in known.__annotations__:
            return f"Unknown parameter: '{name}'."
        if name in ("temperature", "top_p"):
            return f"Unsupported parameter: '{name}' is not supported with this model."
    return None


def _responses_items(request, server):
    if request.api != "responses":
        return None
    if any(tool.get("strict") is not False for tool in request.body.get("tools", ())):
        return "Invalid schema for function: in strict mode, 'required' must include every key in properties."
    items = request.body["input"]
    for before, item in zip([{}, *items], [*items, {}], strict=True):
        if item.get("type") == "reasoning" and item.get("encrypted_content") != server.sealed(item["id"]):
            return "The encrypted content could not be verified. (invalid_encrypted_content)"
        if before.get("type") == "reasoning" and server.issued.get(item.get("id")) != before["id"]:
            return f"Item '{before['id']}' of type 'reasoning' was provided without its required following item."
        if server.issued.get(item.get("id"), before.get("id")) != before.get("id"):
            return f"Item '{item['id']}' was provided without its required 'reasoning' item."
    return None


def _anthropic_parameters(request, server):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    for name in request.body:
        if name in ("temperature", "top_p", "top_k"):
            return f"`{name}` is deprecated for this model."
        if name not in MessageCreateParamsStreaming.__annotations__:
            return f"{name}: Extra inputs are not permitted"
    if (limit := request.body["max_tokens"]) > server.most_output:
        return f"max_tokens: {limit} > {server.most_output}, which is the maximum allowed number of output tokens"
    if json.dumps(request.body).count('"cache_control": {') > 4:
        return "A maximum of 4 blocks with cache_control may be provided."
    return None


def _anthropic_messages(request, server):
    messages = request.body["messages"]
    if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        return "The conversation must start and end with a user message."
    if any(not text.strip() for role, text in request.events if role in ("user", "assistant")):
        return "text content blocks must contain non-whitespace text"
    if not all(re.fullmatch(r"[\w-]+", id, re.ASCII) for kind, id in request.pairing if kind == "call"):
        return "tool_use.id: String should match pattern"
    return None


def anthropic_prefix(body, messages):
    return digest([body.get("system"), body.get("tools"), messages])


def _anthropic_thinking(request, server):
    """Thinking goes back as it came, in its place among the other blocks, and only after what it came after."""
    messages = request.body["messages"]
    for index, message in enumerate(messages):
        kinds = [block["type"] for block in message["content"]]
        if "thinking" not in kinds:
            continue
        prefix = anthropic_prefix(request.body, messages[:index])
        for position, block in enumerate(message["content"]):
            if block["type"] == "thinking" and block["signature"] != server.sealed(prefix, position, block["thinking"]):
                return f"messages.{index}.content.{position}: Invalid `signature` in `thinking` block"
    return None


def _gemini_signatures(request, server):
    """Only the steps since the user's last message are checked."""
    for message in reversed(request.body["messages"]):
        if message["role"] == "user":
            break
        for call in message.get("tool_calls", ())[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature is None:
                return "Function call is missing a thought_signature in functionCall parts."
            if signature not in (ANY_SIGNATURE, server.sealed(call["id"])):
                return "Corrupted thought signature."
    return None


def _deepseek_reasoning(request, server):
    if any(message.get("tool_calls") and "reasoning_content" not in message for message in request.body["messages"]):
        return "The `reasoning_content` in the thinking mode must be passed back to the API."
    return None


_RULES = {
    "responses": [_openai_parameters, _responses_items],
    "gateway": [_openai_parameters, _responses_items],
    "anthropic": [_anthropic_parameters, _anthropic_messages, _anthropic_thinking],
    "gemini": [_gemini_signatures],
    "deepseek": [_deepseek_reasoning],
}
