"""A stand-in for the model APIs. It records each request, and gives every one the same answer."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "The mock has answered."


class Model(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.requests = []
        self.calls = []  # tool calls to make before the answer, each a name and its arguments
        self.asked = threading.Event()
        self.willing = threading.Event()  # clear it, and requests go unanswered
        self.willing.set()

    def handle_error(self, request, client_address):
        """Harnesses hang up when they are stopped."""

    def texts(self, *roles):
        """Every piece of text that was sent in one of these roles."""
        found = []
        for _, body in self.requests:
            standing = {"role": "system", "content": body.get("system") or body.get("instructions")}
            for message in (standing, *body.get("messages", ()), *body.get("input", ())):
                content = message.get("content") or []
                if message.get("role") in roles:
                    parts = [{"text": content}] if isinstance(content, str) else content
                    found += [part["text"] for part in parts if "text" in part]
        return found


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        """426 makes codex give up WebSockets at once."""
        self.reply(426 if "Upgrade" in self.headers else 404, "application/json", "{}")

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        dialect = DIALECTS.get(self.path.partition("?")[0])
        if dialect is None:
            return self.do_GET()
        self.server.requests.append((self.headers, json.loads(body)))
        self.server.asked.set()
        self.server.willing.wait()
        events = dialect(self.server.calls.pop(0) if self.server.calls else None)
        stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return self.reply(200, "text/event-stream", stream)

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


_USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
_MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": []}


def messages(call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": "toolu_1", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    end = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": _MESSAGE | {"usage": _USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": _USAGE},
        {"type": "message_stop"},
    ]


def responses(call):
    item = _MESSAGE | {"content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = {"type": "function_call", "call_id": "call_1", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "usage": _USAGE}},
    ]


DIALECTS = {"/v1/messages": messages, "/v1/responses": responses}
