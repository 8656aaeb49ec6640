"""A small reverse proxy, for faults that a real one makes only after a minute."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

PREFIX = "/lab/maps"


@contextmanager
def proxy(service, lost_uploads=0):
    """Serves under `PREFIX`, and answers the first uploads with 504 while they are under way.

    Yields its URL, and the futures of the answers that were lost.
    """
    lost = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            if (path := self.path.removeprefix(PREFIX)) == self.path:
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = httpx.Request(
                self.command, service.url + path, content=body, headers=self.headers.items()
            )
            answer = pool.submit(http.send, request)
            if (self.command, path) == ("POST", "/v1/datasets") and len(lost) < lost_uploads:
                lost.append(answer)
                return self.send_error(504)
            with suppress(ConnectionError):
                self.send_response_only(answer.result().status_code)
                for header in answer.result().headers.multi_items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.result().content)
            return None

        do_GET = do_DELETE = do_POST

    http = httpx.Client(timeout=120, verify=False, trust_env=False)  # certificates load slowly
    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    with http, server, ThreadPoolExecutor(8) as pool:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}/", lost
        finally:
            server.shutdown()
