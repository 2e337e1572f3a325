"""The `visit` fixture: Chromium on a server that runs in the test's own process."""

import pytest
from django.core.asgi import get_asgi_application
from django.db import connection
from django.test import override_settings

from core.web import live
from tests.support import factories
from tests.support.browser import DESKTOP, PHONE, Visitor, chromium
from tests.support.served import Served

LOOKS = {"": {"viewport": DESKTOP}, "-phone-dark": {"viewport": PHONE, "color_scheme": "dark"}}


@pytest.fixture
def visit(transactional_db, settings, monkeypatch):
    """`visit(person, path, look)` is a signed-in Visitor."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    monkeypatch.setattr(live, "listener", live.Listener())
    with override_settings(MIDDLEWARE=["servestatic.middleware.ServeStaticMiddleware", *settings.MIDDLEWARE]):
        application = get_asgi_application()
    with Served(application) as server, chromium() as browser:

        def visit(person, path="/", look=""):
            visitor = Visitor(browser, server.url, **LOOKS[look])
            session = factories.browser(person).session.session_key
            visitor.context.add_cookies(
                [{"name": settings.SESSION_COOKIE_NAME, "value": session, "url": server.url}]
            )
            visitor.page.goto(path)
            return visitor

        yield visit
        connection.close()
    live.listener._thread.submit(lambda: connection.close()).result()
