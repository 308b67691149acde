"""A loopback proxy in front of the tests' PostgreSQL, which fails as a network does."""

import selectors
import socket
import threading
from contextlib import suppress

from sqlalchemy import make_url


class Proxy:
    """While `away`, it drops whoever speaks. `cut` is shown what a client sends, and may answer "before" or "after"."""

    def __init__(self, url):
        url = make_url(url)
        self.away, self.cut = False, lambda sent: None
        self._server = url.host, url.port or 5432
        self._listening = socket.create_server(("127.0.0.1", 0))
        proxied = url.set(host="127.0.0.1", port=self._listening.getsockname()[1])
        self.url = proxied.update_query_dict({"sslmode": "disable"}).render_as_string(hide_password=False)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.away = True
        with suppress(OSError):
            self._listening.shutdown(socket.SHUT_RDWR)
        self._listening.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._listening.accept()[:1], daemon=True).start()

    def _carry(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(self._server) as server,
            selectors.DefaultSelector() as ends,
        ):
            for end, other in ((client, server), (server, client)):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ends.register(end, selectors.EVENT_READ, other)
            while True:
                for ready, _ in ends.select():
                    sent = ready.fileobj.recv(65_536)
                    cut = self.cut(sent) if ready.fileobj is client else None
                    if not sent or self.away or cut == "before":
                        return
                    ready.data.sendall(sent)
                    if cut == "after":
                        # The server has done it, and the client never hears.
                        server.recv(65_536)
                        return
