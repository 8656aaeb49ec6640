"""Every link that the server gives out is relative, so a proxy may put it under any path."""

from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles


def relative(location: str, path: str) -> str:
    """`location`, a place on this server, as seen from a request for `path`."""
    target = urlsplit(location)._replace(scheme="", netloc="").geturl().lstrip("/")
    return ("../" * (path.count("/") - 1) or "./") + target


def add_docs(app: FastAPI) -> None:
    """Swagger UI, with no file from the internet."""

    async def docs(request: Request) -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="tsnemble API",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="swagger/favicon.png",
        )

    app.servers = [{"url": ".", "description": "this server"}]
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_route("/docs", docs, include_in_schema=False)
