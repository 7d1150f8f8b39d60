"""The JSON formats of the harnesses, as far as launchers rely on them."""

from __future__ import annotations

import json
import os

from .dialects import Intake

SESSION = "00000000-0000-4000-8000-000000000000"


def _lines(*messages: object) -> bytes:
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


def greet(intake: Intake, line: bytes) -> None:
    """Grant the line, if it is a control request."""
    message = json.loads(line) if b'"control_request"' in line and line.endswith(b"\n") else {}
    if message.get("type") == "control_request":
        for key in ("systemPrompt", "appendSystemPrompt"):
            value = message["request"].get(key)
            intake.instruct("".join(value) if isinstance(value, list) else value)
        granted = {"subtype": "success", "request_id": message["request_id"], "response": {}}
        os.write(1, _lines({"type": "control_response", "response": granted}))


def first_message(intake: Intake) -> None:
    """Claude's `--input-format stream-json`: grant each control request, up to the prompt."""
    intake.open_input = open(0, "rb", closefd=False)  # noqa: SIM115
    text = ""
    for line in filter(bytes.strip, intake.open_input):
        message = json.loads(line)
        greet(intake, line)
        if message.get("type") == "user":
            content = message["message"]["content"]
            text = (
                content
                if isinstance(content, str)
                else "".join(block.get("text", "") for block in content)
            )
            break
    intake.take([], os.fsencode(text))


def wrap(style: str, output: bytes, status: int | None) -> bytes:
    """Output as the harness would frame it; `status` is None until the last of it."""
    text = output.decode(errors="replace")
    if style == "codex-json":
        item = {
            "type": "item.completed",
            "item": {"id": "0", "type": "agent_message", "text": text},
        }
        return _lines(item, *([] if status is None else [{"type": "turn.completed", "usage": {}}]))
    if style == "opencode-json":
        return _lines(
            {"type": "text", "sessionID": SESSION, "part": {"type": "text", "text": text}}
        )
    messages: list[object] = []
    if style == "claude-stream-json":
        said = {"role": "assistant", "model": "fake", "content": [{"type": "text", "text": text}]}
        messages.append({"type": "assistant", "message": said, "session_id": SESSION})
    if status is not None:
        costs = {"duration_ms": 1, "duration_api_ms": 1, "num_turns": 1, "total_cost_usd": 0}
        ending = {"subtype": "success", "is_error": status != 0, "result": text, "usage": {}}
        messages.append({"type": "result", "session_id": SESSION, **costs, **ending})
    return _lines(*messages)
