"""A stand-in for an OpenAI-compatible server, which answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    """`answer` gets a request's body. It returns a status, a text, or an iterable of texts and a finish reason."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.bodies, self.headers = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        answer = self.server.answer(body) if self.path == "/v1/chat/completions" else 404
        with suppress(OSError):
            if isinstance(answer, int):
                return self.send_error(answer, explain="It quotes the page: Fictional Patient.")
            pieces, finish = ([answer], "stop") if isinstance(answer, str) else answer
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if body.get("stream") else "application/json")
            self.end_headers()
            if not body.get("stream"):
                choice = {"message": {"content": "".join(pieces)}, "finish_reason": finish}
                return self.wfile.write(json.dumps({"choices": [choice]}).encode())
            for piece in pieces:
                self._event({"delta": {"content": piece}, "finish_reason": None})
            self._event({"delta": {}, "finish_reason": finish})
        return None

    def _event(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *_):
        pass
