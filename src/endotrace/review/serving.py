"""Serving the page on this computer alone, until the person finishes or presses Ctrl-C."""

import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from endotrace.errors import InputError
from endotrace.review.guard import Guard
from endotrace.review.routes import Desk, application

_LOOPBACK = "127.0.0.1"
_TOKEN_BYTES = 16


def listening(port: int) -> socket.socket:
    """On a free port, if `port` is 0."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"--port {port}: {cause}; choose another, or leave it out") from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    desk: Desk, listener: socket.socket, announce: Callable[[str], None], *, browser: bool
) -> None:
    """`announce` hears the page's address."""

    def finish() -> None:
        server.should_exit = True

    token, ticket = secrets.token_hex(_TOKEN_BYTES), secrets.token_hex(_TOKEN_BYTES)
    app = Guard(application(desk, token, finish), token, ticket)
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
    )
    root = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
    # The server raises the signal again once it has stopped, and there is still work to write.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            announce(f"{root}/{token}/")
            if browser and _has_screen():
                opening = threading.Thread(target=webbrowser.open, args=[f"{root}/{ticket}"])
                opening.daemon = True
                opening.start()
            server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _has_screen() -> bool:
    """Over SSH there may be none, and a text browser would take over the terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, names))
