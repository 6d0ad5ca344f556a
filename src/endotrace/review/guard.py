"""Who may reach the server: the page at the printed address, and nothing else."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port: an SSH tunnel may give the page another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Every path begins with the token.

    The `ticket` leads to it once. The browser is started with that, since other users of a
    computer can read its command lines.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self._app, self._token, self._tickets = app, token, [ticket]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(scope)(scope, receive, with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host, first = headers.get("host", ""), scope["path"][1:].partition("/")[0].encode()
        own = f"http://{host}"
        if _LOOPBACK.fullmatch(host) and headers.get("origin", own) == own:
            if secrets.compare_digest(first, self._token.encode()):
                return self._app
            if self._tickets and secrets.compare_digest(first, self._tickets[0].encode()):
                self._tickets.clear()
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse("Open the whole address that endotrace printed.", 403)
