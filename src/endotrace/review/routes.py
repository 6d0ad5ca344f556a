"""The server's addresses. A clip is named by its place in the list, and never by a path."""

import json
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from endotrace.batch.failures import explain
from endotrace.errors import InputError
from endotrace.io.row import Row
from endotrace.review.open_clip import NotSavedError
from endotrace.review.scene import Json

_ASSETS = Path(__file__).with_name("assets")
# Stated here, since Windows may have a wrong type for modules in its registry.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_MOST_REQUEST_BYTES = 20_000


class Desk(Protocol):
    """The work of one command."""

    @property
    def rows(self) -> Sequence[Row]: ...
    def state(self, since: int) -> Json: ...
    def clip(self, index: int) -> Json: ...
    def picture(self, index: int, frame: int, *, whole: bool) -> bytes: ...
    def edit(self, index: int, request: bytes) -> Json: ...
    def prepare(self, index: int) -> None: ...
    def train(self) -> None: ...


def application(desk: Desk, token: str, finish: Callable[[], None]) -> Starlette:
    assets = {path.name: path for path in _ASSETS.iterdir() if path.suffix in _TYPES}

    def asset(request: Request) -> Response:
        if not (path := assets.get(request.path_params.get("name", "index.html"))):
            raise HTTPException(404)
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    def route(method: str, path: str, work: Callable[..., Json | bytes | None]) -> Route:
        return Route(path, _endpoint(work, len(desk.rows)), methods=[method])

    clip = "/clips/{index:int}"
    routes = [
        route("GET", "/state/{since:int}", desk.state),
        route("GET", clip, desk.clip),
        route("GET", clip + "/sector/{frame:int}", partial(desk.picture, whole=False)),
        route("GET", clip + "/whole/{frame:int}", partial(desk.picture, whole=True)),
        route("POST", clip + "/edits", desk.edit),
        route("POST", clip + "/prepare", desk.prepare),
        route("POST", "/train", desk.train),
        route("POST", "/finish", finish),
        Route("/", asset),
        Route("/{name}", asset),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], max_body_size=_MOST_REQUEST_BYTES)


def _endpoint(
    work: Callable[..., Json | bytes | None], clips: int
) -> Callable[[Request], Awaitable[Response]]:
    """`work` gets the numbers in the path, and an edit's body too."""

    async def endpoint(request: Request) -> Response:
        arguments = dict(request.path_params)
        if arguments.get("index", 0) >= clips:
            raise HTTPException(404)
        if request.url.path.endswith("/edits"):
            arguments["request"] = await request.body()
        try:
            answer = await run_in_threadpool(work, **arguments)
        except ValidationError as error:
            return _json({"error": error.errors()[0]["msg"]}, 400)
        except InputError as error:
            return _json({"error": str(error)}, 422)
        except NotSavedError as error:
            return _json({"error": str(error)}, 507)
        except Exception as error:
            return _json({"error": explain(error)}, 500)
        if isinstance(answer, bytes):
            return Response(answer, media_type="image/jpeg")
        return _json(answer or {})

    return endpoint


def _json(content: Json, status: int = 200) -> Response:
    """In ASCII, since a file's name need not be valid Unicode."""
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
