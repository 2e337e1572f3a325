"""A real OpenID provider, Django OAuth Toolkit, as a program: `openid_provider.py DATABASE` prints its port.

It checks the client's secret, the redirect address and PKCE. Only its sign-in page is ours: it takes a subject
and no password. `PUT /users/SUBJECT` sets what it says of that person.
"""

import json
import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import include, path
from jwcrypto.jwk import JWK

DATABASE = sys.argv[1]
PAGE = '<link rel="icon" href="data:,"><form method="post"><input name="sub" aria-label="Subject"></form>'
claims = {}

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATABASE,
            "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
        }
    },
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "PKCE_REQUIRED": True,
        "OIDC_RSA_PRIVATE_KEY": JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode(),
        "SCOPES": dict.fromkeys(["openid", "profile", "email"], ""),
        "OAUTH2_VALIDATOR_CLASS": "__main__.Validator",
    },
)
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402


class Validator(OAuth2Validator):
    oidc_claim_scope = None

    def get_additional_claims(self, request):
        return {"sub": request.user.username, **claims[request.user.username]}


from oauth2_provider.views import AuthorizationView  # noqa: E402


def sign_in(request):
    if request.method == "GET":
        return HttpResponse(PAGE)
    request.user, request.method = User.objects.get(username=request.POST["sub"]), "GET"
    return AuthorizationView.as_view()(request)


def describe(request, subject):
    User.objects.get_or_create(username=subject, last_login="2020-01-01T00:00Z")
    claims[subject] = json.loads(request.body)
    return HttpResponse()


urlpatterns = [
    path("authorize/", sign_in),
    path("users/<subject>", describe),
    path("", include("oauth2_provider.urls")),
]

call_command("migrate", verbosity=0)
Application.objects.create(
    client_id="seconder",
    client_secret="s3cret",
    client_type="confidential",
    authorization_grant_type="authorization-code",
    redirect_uris="http://127.0.0.1/login/sso/callback/",  # on loopback, any port
    algorithm="RS256",
    skip_authorization=True,
)
basehttp.run(
    "127.0.0.1",
    0,
    get_wsgi_application(),
    threading=True,
    on_bind=lambda port: print(port, flush=True),  # noqa: T201
)
