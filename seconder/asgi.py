import os

import django
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "seconder.settings")
django.setup(set_prefix=False)

# These need the apps loaded.
from core import body_limit, parsers  # noqa: E402
from incidents.alerts import webhooks  # noqa: E402
from seconder.handler import Handler  # noqa: E402

application = body_limit.bounded(
    Handler(),
    {
        "/api/v1/alerts/": webhooks.MAX_BODY_BYTES,
        "/api/": parsers.MAX_BODY_BYTES,
        "": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    },
)
