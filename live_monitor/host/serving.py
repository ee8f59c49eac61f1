"""Serve a WSGI application from threads of its own, for as long as a block lasts."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

from live_monitor.errors import InputError

_STOP_INTERVAL_S = 0.1


class _Handler(WSGIRequestHandler):
    timeout = 10  # or each client that vanishes would keep a thread

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = sys.platform != "win32"  # there it would take a port that another program listens on

    def __init__(self, host: str, port: int) -> None:
        self.address_family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def server_bind(self) -> None:
        """Without looking up the host's full name, which can take many seconds."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, *_: Any) -> None:
        """A client that leaves or falls silent is no news."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(*_)


@contextmanager
def serving(application: WSGIApplication, host: str, port: int, what: str, flag: str) -> Iterator[str]:
    """Gives its URL, with no path. If the address cannot be had, the error names `what` is served and its `flag`."""
    shown = f"[{host}]" if ":" in host else host
    try:
        server = _Server(host, port)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(f"cannot serve {what} on {shown}:{port}: {cause}. Give {flag} another.") from error
    server.set_app(application)
    threading.Thread(target=server.serve_forever, args=[_STOP_INTERVAL_S], name=what, daemon=True).start()
    try:
        yield f"http://{shown}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
