"""What every request must pass, and the headers that every answer gets.

Any web page that the user visits can send requests to 127.0.0.1, or point a name of its own at it.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mattazza_app.web.uploads import UPLOAD_BYTES

_REQUEST_BYTES = 1_000_000

# Any port, because one that is forwarded over SSH may have another number at the browser's end.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, reason: str, **more: object) -> JSONResponse:
    return JSONResponse({"error": reason.encode(errors="backslashreplace").decode()} | more, status)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received, limit = 0, UPLOAD_BYTES if scope["path"] == "/api/records" else _REQUEST_BYTES

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store" if _is_api(scope) else "no-cache")
            await send(message)

        async def receive_within_limit() -> Message:
            """It counts what arrives, whatever length the request claims."""
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"this request may have at most {limit:,} bytes")
            return message

        reason = _why_foreign(scope)
        await (refusal(403, reason) if reason else self._app)(scope, receive_within_limit, send_with_headers)


def _is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/api/"))


def _why_foreign(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if not _OWN_HOST.fullmatch(host):
        return "this server answers only as 127.0.0.1 or localhost"
    # A GET for a picture or a link has no Origin, but browsers say where it comes from.
    from_elsewhere = _is_api(scope) and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if from_elsewhere or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        return "this server answers only its own page"
    return None
