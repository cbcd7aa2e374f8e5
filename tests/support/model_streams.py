"""A scripted answer as the events of each API. Each function takes the same arguments."""

import json

from support.model_rules import anthropic_prefix


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _parts(answer):
    """Yield the text and each call, with the thinking that comes before it."""
    for number, part in enumerate([*filter(None, [answer.text]), *answer.calls]):
        yield answer.thinking and answer.thinking + " And then." * number, part


def chat_events(answer, request, server, usage):
    def event(**fields):
        chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "scripted", **fields}
        return f"data: {json.dumps(chunk)}\n\n"

    def delta(finish=None, **fields):
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    yield delta(role="assistant", content="")
    if server.vendor != "gemini":
        field = "reasoning_content" if server.vendor == "deepseek" else "reasoning"
        yield from (delta(**{field: piece}) for piece in _halves(answer.thinking))
    yield from (delta(content=piece) for piece in _halves(answer.text))
    for index, each in enumerate(answer.calls):
        id = server.id_of(each)
        start = {"index": index, "id": id, "type": "function", "function": {"name": each.name}}
        if server.vendor == "gemini" and index == 0:
            start["extra_content"] = {"google": {"thought_signature": server.sealed(id)}}
        yield delta(tool_calls=[start])
        for piece in _halves(each.arguments):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    if answer.pause:
        answer.pause.wait()
    if answer.error:
        yield f"data: {json.dumps({'error': {'type': answer.error, 'message': answer.error}})}\n\n"
    elif not answer.cut:
        yield delta(answer.end or ("length" if answer.length else "tool_calls" if answer.calls else "stop"))
        counts = {"prompt_tokens": usage.prompt, "completion_tokens": usage.completion}
        counts["total_tokens"] = sum(counts.values())
        yield event(choices=[], usage=counts | {"prompt_tokens_details": {"cached_tokens": usage.cached}})
        yield "data: [DONE]\n\n"


def responses_events(answer, request, server, usage):
    yield _event("response.created", response={"id": "resp", "status": "in_progress", "output": []})
    for thinking, part in _parts(answer):
        id = server.new_id("msg" if isinstance(part, str) else "fc")
        if thinking:
            reasoning_id = server.issued[id] = server.new_id("rs")
            item = {"type": "reasoning", "id": reasoning_id, "summary": [{"type": "summary_text", "text": thinking}]}
            yield _event("response.output_item.added", item=item | {"encrypted_content": "not yet whole"})
            yield _event("response.output_item.done", item=item | {"encrypted_content": server.sealed(reasoning_id)})
        if isinstance(part, str):
            yield from (_event("response.output_text.delta", item_id=id, delta=piece) for piece in _halves(part))
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": part}]}
            if thinking:
                item["phase"] = "commentary" if answer.calls else "final_answer"
        else:
            item = {"type": "function_call", "call_id": server.id_of(part), "name": part.name}
            item["arguments"] = part.arguments
        yield _event("response.output_item.done", item=item | {"id": id, "status": "completed"})
    if answer.pause:
        answer.pause.wait()
    counts = {"input_tokens": usage.prompt, "output_tokens": usage.completion}
    response = {"id": "resp", "usage": counts | {"input_tokens_details": {"cached_tokens": usage.cached}}}
    if answer.error:
        code = "context_length_exceeded" if "context" in answer.error else "server_error"
        error = {"code": code, "message": answer.error}
        yield _event("response.failed", response=response | {"status": "failed", "error": error})
    elif answer.end or answer.length:
        details = {"reason": answer.end or "max_output_tokens"}
        yield _event("response.incomplete", response=response | {"status": "incomplete", "incomplete_details": details})
    elif not answer.cut:
        yield _event("response.completed", response=response | {"status": "completed"})


def anthropic_events(answer, request, server, usage):
    prefix = anthropic_prefix(request.body, request.body["messages"])
    blocks = []
    for thinking, part in _parts(answer):
        if thinking:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _halves(thinking)]
            deltas.append({"type": "signature_delta", "signature": server.sealed(prefix, len(blocks), thinking)})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if isinstance(part, str):
            deltas = [{"type": "text_delta", "text": piece} for piece in _halves(part)]
            blocks.append(({"type": "text", "text": ""}, deltas))
        else:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _halves(part.arguments)]
            blocks.append(({"type": "tool_use", "id": server.id_of(part), "name": part.name, "input": {}}, deltas))

    # This API caches only what a request marks.
    cached = usage.cached if "cache_control" in request.body["messages"][-1]["content"][-1] else 0
    counts = {"input_tokens": usage.prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield _event("message_start", message=message | {"usage": counts})
    for index, (block, deltas) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    if answer.pause:
        answer.pause.wait()
    if answer.error:
        yield _event("error", error={"type": answer.error, "message": answer.error})
    elif not answer.cut:
        length = "model_context_window_exceeded" if usage.filled_context else "max_tokens"
        stop = answer.end or (length if answer.length else "tool_use" if answer.calls else "end_turn")
        yield _event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": usage.completion})
        yield _event("message_stop")


STREAMS = {"chat": chat_events, "responses": responses_events, "anthropic": anthropic_events}
