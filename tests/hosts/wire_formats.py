"""Write a step of the mock model as each provider's API would.

Each format takes the request, the step, the tool that it calls (or None), and a number for its ids. It
returns the content type and the text of the response.
"""

import json

JSON = "application/json"
_EVENTS = "text/event-stream"
_OUTPUT_TOKENS = 5


def for_path(path):
    """Return the format of the API that has this path, or None."""
    endings = {
        "/messages": _anthropic,
        "/responses": _responses,
        "/chat/completions": _chat_completions,
        ":generateContent": _gemini,
        ":streamGenerateContent": _gemini,
    }
    return next((found for ending, found in endings.items() if path.endswith(ending)), None)


def whole(value):
    return JSON, json.dumps(value)


def _named_events(*events):
    return _EVENTS, "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _plain_events(*events, end=""):
    return _EVENTS, "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end


def _anthropic(request, step, tool, number):
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool.name, "input": step.arguments}
        empty_block = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        stop_reason = "tool_use"
    else:
        block = {"type": "text", "text": step.text}
        empty_block = block | {"text": ""}
        delta = {"type": "text_delta", "text": step.text}
        stop_reason = "end_turn"
    usage = {"input_tokens": step.tokens, "output_tokens": _OUTPUT_TOKENS}
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [],
        "stop_reason": None,
        "usage": usage,
    }
    if not request.body.get("stream"):
        return whole(message | {"content": [block], "stop_reason": stop_reason})
    return _named_events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": empty_block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    )


def _responses(request, step, tool, number):
    if tool:
        item = _responses_call(step, tool) | {"call_id": f"call_{number}"}
        if tool.namespace:
            item["namespace"] = tool.namespace
    else:
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}
    usage = {
        "input_tokens": step.tokens,
        "output_tokens": _OUTPUT_TOKENS,
        "total_tokens": step.tokens + _OUTPUT_TOKENS,
    }
    return _named_events(
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    )


def _responses_call(step, tool):
    kind = tool.definition.get("type")
    if kind == "tool_search":
        return {"type": "tool_search_call", "execution": "client", "arguments": step.arguments}
    if kind == "custom":
        return {"type": "custom_tool_call", "name": tool.name, "input": step.arguments["input"]}
    return {"type": "function_call", "name": tool.name, "arguments": json.dumps(step.arguments)}


def _chat_completions(request, step, tool, number):
    if tool:
        function = {"name": tool.name, "arguments": json.dumps(step.arguments)}
        tool_call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [tool_call]}
        finish_reason = "tool_calls"
    else:
        message = {"role": "assistant", "content": step.text}
        finish_reason = "stop"
    head = {"id": f"chat_{number}", "created": 1, "model": request.body.get("model")}
    usage = {
        "prompt_tokens": step.tokens,
        "completion_tokens": _OUTPUT_TOKENS,
        "total_tokens": step.tokens + _OUTPUT_TOKENS,
    }
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return whole(head | {"object": "chat.completion", "usage": usage, "choices": [choice]})
    head["object"] = "chat.completion.chunk"
    return _plain_events(
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"usage": usage, "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]},
        end="data: [DONE]\n\n",
    )


def _gemini(request, step, tool, number):
    if tool:
        part = {"functionCall": {"name": tool.name, "args": step.arguments}}
    else:
        part = {"text": step.text}
    reply = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": step.tokens,
            "candidatesTokenCount": _OUTPUT_TOKENS,
            "totalTokenCount": step.tokens + _OUTPUT_TOKENS,
        },
    }
    if request.path.endswith(":streamGenerateContent"):
        return _plain_events(reply)
    return whole(reply)
