import os

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "seconder.settings")
_django = get_asgi_application()

# These need the apps loaded.
from core import body_limit, parsers  # noqa: E402
from incidents.alerts import webhooks  # noqa: E402

application = body_limit.bounded(
    _django,
    {
        "/api/v1/alerts/": webhooks.MAX_BODY_BYTES,
        "/api/": parsers.MAX_BODY_BYTES,
        "": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    },
)
