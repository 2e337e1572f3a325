"""An ASGI application behind real uvicorn, on loopback, in a thread of the test's own process."""

import socket
import threading

import uvicorn

from tests.support.programs import eventually


class Served:
    def __init__(self, application, *, port=0, lifespan="off"):
        self._socket = socket.create_server(("127.0.0.1", port))
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(
            application, lifespan=lifespan, ws="none", log_config=None, timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)

    def __enter__(self):
        self._thread.start()
        eventually(lambda: self._server.started, "the server")
        return self

    def __exit__(self, *error):
        self._server.should_exit = True
        self._thread.join(60)
