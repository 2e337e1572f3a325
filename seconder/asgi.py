import os
from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.asgi import get_asgi_application
from servestatic import ServeStaticASGI

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "seconder.settings")
_django = get_asgi_application()

# These need the apps loaded.
from core.web import bodies, body_limit, live  # noqa: E402
from incidents.alerts import webhooks  # noqa: E402


async def _serve(scope: Any, receive: Any, send: Any) -> None:
    """Django gives a request a thread until it ends. An open page's stream never does, so streams share one."""
    await (_django.handle if scope["path"].startswith(live.PATH) else _django)(scope, receive, send)


_files = ServeStaticASGI(
    _serve, add_headers_function=lambda headers, *_: headers.add_header("X-Content-Type-Options", "nosniff")
)
for _finder in get_finders():
    for _storage in _finder.storages.values():  # type: ignore[attr-defined]
        _files.add_files(_storage.location, settings.STATIC_URL)

application = body_limit.bounded(
    _files,
    {
        "/api/v1/alerts/": webhooks.MAX_BODY_BYTES,
        "/api/": bodies.MAX_BODY_BYTES,
        "": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    },
)
