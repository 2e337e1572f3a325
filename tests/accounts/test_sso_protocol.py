"""What a real provider will not do on request: a scripted one, over HTTP, sends bad replies."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from accounts.models import User
from accounts.sso import provider
from tests.support.http import HANG_UP, SILENCE, Reply, Server

pytestmark = pytest.mark.system

DISCOVERY = "/.well-known/openid-configuration"
BASIC, POST = "client_secret_basic", "client_secret_post"
KEY, OTHER_KEY = (ECKey.generate_key("P-256", {"kid": "one"}) for _ in range(2))


def unpadded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Scripted:
    def __init__(self, server, client):
        self.server, self.client = server, client
        self.metadata = {
            "issuer": server.url,
            "authorization_endpoint": f"{server.url}/authorize",
            "token_endpoint": f"{server.url}/token",
            "jwks_uri": server.on("/keys", Reply(json={"keys": [KEY.as_dict(private=False)]})),
            "id_token_signing_alg_values_supported": ["ES256", "none"],
        }
        server.on(DISCOVERY, lambda request: Reply(json=self.metadata))

    def sign_in(self, key=KEY, reply=None, **changes):
        self.asked = dict(parse_qsl(urlsplit(self.client.get("/login/sso/").url).query))
        claims = {
            "iss": self.metadata["issuer"],
            "sub": "s-1",
            "aud": "seconder",
            "nonce": self.asked["nonce"],
        }
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 600, "groups": ["sre"], **changes}
        claims = {name: value for name, value in claims.items() if value is not None}
        unsigned = ".".join(unpadded(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)) + "."
        token = jwt.encode({"alg": "ES256", "kid": "one"}, claims, key) if key else unsigned
        granted = {"access_token": "a", "token_type": "Bearer", "id_token": token}
        self.server.on("/token", reply or Reply(json=granted))
        return self.client.get("/login/sso/callback/", {"code": "c", "state": self.asked["state"]})

    @property
    def exchange(self):
        return next(request for request in self.server.requests if request.path == "/token")


@pytest.fixture
def scripted(engineer, client, settings):
    with Server() as server:
        settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = (
            server.url,
            "seconder",
            "s3",
        )
        settings.OIDC_ROLES = "sre=engineer"
        User.objects.update(issuer=server.url, subject="s-1")
        yield Scripted(server, client)


def test_a_good_reply_signs_in_and_the_code_is_bound_by_pkce(scripted):
    assert scripted.sign_in().url == "/"
    verifier = dict(parse_qsl(scripted.exchange.body.decode()))["code_verifier"]
    assert scripted.asked["code_challenge_method"] == "S256"
    assert scripted.asked["code_challenge"] == unpadded(hashlib.sha256(verifier.encode()).digest())
    assert scripted.exchange.headers["Authorization"] == f"Basic {base64.b64encode(b'seconder:s3').decode()}"


@pytest.mark.parametrize(
    ("offered", "setting", "in_form"),
    [
        ([POST, BASIC], "auto", False),
        ([POST, "private_key_jwt"], "auto", True),
        ([POST, BASIC], POST, True),
        ([POST], BASIC, False),
    ],
)
def test_the_secret_is_sent_in_one_way(scripted, settings, offered, setting, in_form):
    settings.OIDC_CLIENT_AUTH, settings.OIDC_CLIENT_SECRET = setting, "a+b:c%"
    scripted.metadata["token_endpoint_auth_methods_supported"] = offered
    assert scripted.sign_in().url == "/"
    form, header = (
        dict(parse_qsl(scripted.exchange.body.decode())),
        scripted.exchange.headers.get("Authorization"),
    )
    basic = f"Basic {base64.b64encode(b'seconder:a%2Bb%3Ac%25').decode()}"  # RFC 6749, 2.3.1
    assert (form.get("client_secret"), header) == (("a+b:c%", None) if in_form else (None, basic))


def test_a_public_client_sends_only_its_id(scripted, settings):
    settings.OIDC_CLIENT_SECRET = ""
    assert scripted.sign_in().url == "/"
    assert b"client_id=seconder" in scripted.exchange.body
    assert not scripted.exchange.headers.get("Authorization")


def test_a_refused_client_is_told_which_settings_to_check(scripted, client):
    page = scripted.sign_in(reply=Reply(401, json={"error": "invalid_client"}))
    assert (page.status_code, "SECONDER_OIDC_CLIENT_AUTH" in page.text) == (403, True)
    assert client.get("/").status_code == 302


def test_an_issuer_may_end_in_a_slash(scripted):
    scripted.metadata["issuer"] += "/"
    assert scripted.sign_in().url == "/"


@pytest.mark.parametrize(
    "wrong",
    [
        {"key": OTHER_KEY},
        {"key": None},
        {"iss": "https://other.example.com"},
        {"aud": "another client"},
        {"nonce": "another"},
        {"nonce": None},
        {"exp": 1},
        {"sub": ""},
        {"sub": "s" * 256},
        {"reply": Reply(json={"access_token": "a", "userinfo": {"sub": "s-1", "groups": ["sre"]}})},
        {"reply": Reply(json={"access_token": "a", "id_token": 7})},
        {"reply": Reply(json=[])},
        {"reply": Reply(body="<html>")},
        {"reply": Reply(400, json={"error": "invalid_grant"})},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_reply_that_fails_a_check_signs_nobody_in(scripted, client, caplog, wrong):
    page = scripted.sign_in(**wrong)
    assert (page.status_code, "could not be trusted" in page.text) == (403, True)
    assert "reply was refused" in caplog.text
    assert client.get("/").status_code == 302


def test_discovery_must_name_the_issuer_that_was_set(scripted, client):
    scripted.metadata["issuer"] = "https://other.example.com"
    assert client.get("/login/sso/").status_code == 403


@pytest.mark.parametrize(("subject", "status"), [("s-1", 302), ("s-2", 403)])
def test_groups_may_come_from_userinfo_about_the_same_subject(scripted, subject, status):
    userinfo = Reply(json={"sub": subject, "groups": ["sre"]})
    scripted.metadata["userinfo_endpoint"] = scripted.server.on("/userinfo", userinfo)
    assert scripted.sign_in(groups=None).status_code == status
    assert User.objects.get().roles == ["engineer"]


@pytest.mark.parametrize("reply", [HANG_UP, SILENCE, Reply(502)])
def test_a_provider_that_fails_midway_is_said_to_be_down(scripted, monkeypatch, reply):
    if reply is SILENCE:
        monkeypatch.setattr(provider, "TIMEOUT_S", 2)
    page = scripted.sign_in(reply=reply)
    assert (page.status_code, "not answering" in page.text) == (503, True)
