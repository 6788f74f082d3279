"""Serves a page that loads nothing from elsewhere."""

from functools import partial
from importlib import resources

from aiohttp import web

_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


def page_routes(package: str, name: str) -> list[web.RouteDef]:
    """For index.html, `name`.js and `name`.css in the package's page/ folder."""

    async def send(file: str, content_type: str, _: web.Request) -> web.Response:
        return web.Response(
            text=(resources.files(package) / "page" / file).read_text("utf-8"),
            content_type=content_type,
            headers={"Content-Security-Policy": _POLICY},
        )

    return [
        web.get("/", partial(send, "index.html", "text/html")),
        web.get(f"/{name}.js", partial(send, f"{name}.js", "text/javascript")),
        web.get(f"/{name}.css", partial(send, f"{name}.css", "text/css")),
    ]
