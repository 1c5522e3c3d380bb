"""Runs the Solara app for the browsers of this machine alone."""

import contextlib
import os
import signal
import socket
import warnings

import click
import uvicorn
from solara.server import settings
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from server import app
from server.compare.study import Study
from server.pages import new_player


def serve(listener: socket.socket, study: Study | None) -> None:
    """Answer on a listening socket until interrupted. Each new tab starts with `study` open."""
    os.environ["SOLARA_APP"] = app.__name__
    settings.main.mode = "production"
    settings.telemetry.mixpanel_enable = False
    settings.theme.variant = settings.ThemeVariant.light  # With "auto", the page stays blank.
    settings.theme.show_banner = False
    settings.theme.title = "mesa-learners"
    # Solara would like a cookie that other sites' frames can send. We would not.
    warnings.filterwarnings("ignore", "Cookies with samesite=none")
    app.Tab.first_study = study
    click.echo("Loading the models. The first start compiles them, which can take a minute.")
    for name in ("commons", "maze"):
        new_player(name).step()

    from solara.server.starlette import app as solara_app  # It reads SOLARA_APP on import.

    # Or each frame's later messages wait 40 ms for the first one to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    host, port = listener.getsockname()
    guarded = TrustedHostMiddleware(_own_pages_only(solara_app), [host, "localhost"])
    config = uvicorn.Config(
        guarded, log_level="warning", ws_per_message_deflate=False, timeout_graceful_shutdown=1
    )
    page = "compare" if study else ""
    click.echo(f"Open http://{host}:{port}/{page} in a browser. Ctrl-C stops the server.")
    # As after Ctrl-C, so that scratch folders are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _own_pages_only(inner: ASGIApp) -> ASGIApp:
    # Browsers let any site open a WebSocket to this machine, and widgets can run code.
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            headers = Headers(scope=scope)
            if headers.get("origin") != f"http://{headers['host']}":
                return await WebSocketClose()(scope, receive, send)
        return await inner(scope, receive, send)

    return guarded
