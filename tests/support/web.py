"""A web server on loopback, which a test fills with pages."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        with suppress(ConnectionError):
            self.server.routes.get(self.path, lambda handler: handler.reply("gone", 404))(self)

    do_POST = do_GET  # noqa: N815

    def reply(self, body, status=200, headers=None):
        """A header whose value is None is left out."""
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in ({"Content-Type": "text/html", "Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []

    def route(self, path, answer):
        """Have a function of the `Handler` answer at a path, and return its URL."""
        self.routes[path] = answer
        return self.url + path

    def page(self, path, body, status=200, headers=None):
        return self.route(path, lambda handler: handler.reply(body, status, headers))

    def redirect(self, path, target):
        return self.page(path, "", 302, {"Location": target})


@contextmanager
def serve_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
