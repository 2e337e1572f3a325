import base64
import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masking import map_text, mask_secrets, secrets, texts


def noise(length, seed="a"):
    """Fake secrets are made at run time, so that scanners find none in the repository."""
    raw = base64.b64encode(hashlib.shake_128(seed.encode()).digest(2 * length)).decode()
    return raw.replace("+", "").replace("/", "")[:length]


WORD = "hunter" + "2x"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
BODY = [noise(64, "1"), noise(30, "2") + "/+" + noise(32, "3"), "q8Zk1w=="]
KEY = [BEGIN, *BODY, END]
TOKENS = [
    "sdr_" + noise(41) + "-_",
    "AKIA" + noise(16).upper(),
    "ghp_" + noise(36),
    "github_pat_" + noise(82),
    "glpat-" + noise(20),
    "xoxb-" + "1234567890-" + noise(24),
    "AIza" + noise(35),
    "ya29." + noise(60),
    "sk-" + noise(48),
    "sk-proj-" + noise(80),
    "sk-ant-api03-" + noise(90),
    "sk_live_" + noise(24),
    "whsec_" + noise(32),
    f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}",
    f"eyJ{noise(20)}.eyJ{noise(9)}",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
@pytest.mark.parametrize("frame", ["{}", "é\ud800 sent {} twice", r"line\n{}", "a%3D{}&b"])
def test_vendor_tokens_are_masked(token, frame):
    assert mask_secrets(frame.format(token)) == frame.format("[secret]")


@pytest.mark.parametrize(
    "frame",
    [
        "password=§ user=bob",
        "DB_PASSWORD = §",
        "PGPASSWORD=§ psql",
        "db.pass=§",
        "login failed (password: §) for bob",
        "client_secret: §",
        "X-Api-Key: §",
        "GET /a?token=§&page=2 HTTP/1.1",
        "GET /a?user[password]=§&page=2",
        "next=%2Fa%3Ftoken%3D§%26page",
        "Server=db;Pwd=§;Database=shop",
        "User(name='bob', password='§')",
        '{"apiKey": "§", "n": 1}',
        r'{"body": "{\"password\":\"§\",\"n\":1}"}',
        '{"msg": "using token=§", "n": 1}',
        '{"name":"DB_PASSWORD","value":"§"}',
        "- name: API_TOKEN\n  value: §\n- name: PORT",
        ":password => '§'",
        "<password>§</password>",
        "Authorization: Bearer §",
        "Authorization: Basic §",
        "sent Bearer § upstream",
        "postgres://app:§@db:5432/shop",
        "redis://:§@cache",
        "app:§@tcp(db:3306)/shop",
        "deploy --password § --force",
        "['deploy', '--api-key', '§']",
        "curl -s -u bob:§ https://example.com",
        "mysql -u root -p§ shop",
        "redis-cli -h cache -a § ping",
        "CREATE USER bob IDENTIFIED BY '§';",
        "the password is § now",
        "cannot get token: password: §",
        "DB_PW=§ ./migrate",
        "db.pw: §",
        '{"adminPw": "§"}',
        "rootpw=§",
        "deploy --pw § --force",
        "WIFI_PSK=§",
        "SMTPPASS=§",
        "creds=§",
        "connecting as app with password § to db",
        "Log in using the password §.",
        'login with password "§" failed',
        r'{"msg": "login with password \"§\" failed"}',
        "user bob password § rejected",
        "The password for bob is §, until Monday.",
        "password reset to §",
        "machine db login app password §",
        "Auth: §",
    ],
)
def test_only_the_value_is_masked(frame):
    assert mask_secrets(frame.replace("§", WORD)) == frame.replace("§", "[secret]")


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("amqp://app:§@mq/", "p@ss:w0rd"),
        ("with password § failed", "swordfish"),
        ("with password §", "abc"),
        ("with password § failed", "/x9=k_"),
        ("password '§' rejected", "swordfish"),
        ("with password §", "correct-horse-battery"),
        ("with password '§' failed", "two words"),
        ("the password is §", "Tr0ub4dor&3"),
        ("the password is §.", "123456"),
        ("called with token § twice", noise(24)),
        ("the API key is §", noise(24)),
        ("auth: §", "swordfish"),
        ("client_secret: §", "something"),
        ("amqp://app:§@mq/", "ab/cd+ef"),
        ("password=§ next", "a,b;c&d'e"),
        ("password=§ next", "{ab}cd"),
        ("password=§ next", "${A}bc"),
        ("password=§\nnext", "[never closed"),
        ('password="§" next', r"two \" words"),
        (r"\"password\": \"§\", next", r"two \\\" words"),
        ('{"password": "§', "cut o"),
        ("db:\n  password: §\n  port: 1", "correct horse battery"),
        ("secret: |\n  §\nport: 1", "one\n  two"),
        ("secret: |\n  §", "one"),
        ('"credentials": §, "n": 1', '{"a": ["b"], "c": "d"}'),
        ('"credentials": §', '{\n"a": "cut'),
        ("MAPS_KEY=§ next", noise(32)),
        ('Digest username="bob", response="§"', "ab12" * 8),
        ("Cookie: § next", "sid=abc; theme=dark"),
        ("https://hooks.slack.com/services/§ failed", "T01/B02/" + noise(24)),
        ("https://example.com/a?sig=§&b=1", noise(40)),
        ("got Basic § here", base64.b64encode(b"bob:" + WORD.encode()).decode()),
    ],
    ids=lambda text: text[:12],
)
def test_awkward_values_are_masked_whole(frame, secret):
    assert mask_secrets(frame.replace("§", secret)) == frame.replace("§", "[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T10:00:00.123Z v1.2.3 trace_id=4bf92f3577b34da6a3ce929d0e0e4736",
        "digest=sha256:" + "ab12" * 16 + " hash: " + "c0ffee12" * 5,
        "123e4567-e89b-12d3-a456-426614174000",
        "max_tokens=4096 input_tokens: 12 token_type=bearer next_page_token=abc123",
        "token expired",
        'password authentication failed for user "app"',
        "cache key=user:42",
        "password=${DB_PASSWORD} token: $TOKEN secret={{ .Values.secret }} api_key=<your-key>",
        "postgres://app:${PASSWORD}@db/shop",
        "Authorization: Bearer $TOKEN",
        '{"password": null, "token": false, "secret": ""}',
        "password= user=bob",
        "Access denied (using password: YES)",
        "cannot refresh token: connection refused",
        "cannot reset password: connection refused",
        "Basic authentication failed; Bearer token missing",
        "secretName: tls password_file=/run/pw bypass=cache",
        "TTY=pts/0 ; PWD=/home/app ; USER=root",
        "--- PASS: TestLogin",
        "pass: 12 fail: 0",
        "auth::token::refresh if token == other",
        "psql --no-password shop --password --verbose",
        "closed sessionid: 0x24f0557806a0010",
        "https://example.com:8443/users/bob@example.com",
        "task-0123456789abcdef0123456789abcdef",
        "no PRIVATE KEY for this token=null",
        '{"prompt":"enter password:","n":1}',
        "[secret]: refused by=nobody",
        "Auth: failing.",
        "Checkout: fine. Auth: patchy. Search: fine.",
        "Auth: unstable",
        "user-auth: recovering (2 of 3)",
        "auth: 503",
        "auth: patchy.",
        "auth: 99.5%",
        "**Auth:** failing",
        '{"auth": "down", "cart": "up"}',
        "Token: renewed",
        "Credentials: stale.",
        "Password: changed.",
        "Sign in with password authentication, or with a password manager.",
        "Log in with the password from the vault.",
        "Failed password for root from 10.0.0.1 port 22",
        "Accepted password for app; the password is too short",
        "with password ${DB_PASSWORD} or with password <yours>",
        "password expires 2026-01-01, password length 12",
        "using token bucket; token 4bf92f3577b34da6 expired",
        'secret "tls-2024" not found',
        "pwd /srv/app",
        "Reset your password now! Wrong password bob@example.com, password 10:30:00",
        "Log in with password and code, with password or key, or with password (see the vault).",
        "pw_uid=1000 upw=3",
    ],
)
def test_operational_text_is_left_alone(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("lines", [KEY, KEY[:-1], KEY[1:], KEY[::-1], KEY[:0:-1], KEY[-2::-1]])
@pytest.mark.parametrize(
    "form",
    [
        list,
        "\n".join,
        " ".join,
        lambda lines: json.dumps("\n".join(lines)),
        lambda lines: json.dumps(json.dumps("\r\n".join(lines))),
        lambda lines: "\n".join(f"10:00:01 INFO {line}" for line in lines),
        lambda lines: [{"level": "INFO", "n": 1, "message": f"app: {line}"} for line in lines],
        lambda lines: [["1700000000", line] for line in lines],
    ],
)
def test_private_keys_are_masked_in_every_form(lines, form):
    masked = mask_secrets(form(lines))
    assert not [line for line in BODY if line[:8] in str(masked) or line[-8:] in str(masked)]
    assert mask_secrets(masked) == masked


def test_lines_around_and_between_a_keys_lines_survive():
    lines = ["started", BEGIN, BODY[0], "GET /health 200", *BODY[1:], END, "commit " + "ab12" * 10]
    hidden = "[secret]"
    assert mask_secrets(lines) == [lines[0], hidden, hidden, lines[3], hidden, hidden, hidden, lines[-1]]


def test_a_secret_name_masks_its_whole_value():
    value = {"Authorization": "x", "db": {"password": 1234, "credentials": {"a": ["b"]}}, "pwd": "x"}
    assert mask_secrets(value) == {
        "Authorization": "[secret]",
        "db": {"password": "[secret]", "credentials": "[secret]"},
        "pwd": "[secret]",
    }
    assert value["db"]["password"] == 1234


def test_ordinary_entries_are_left_alone():
    value = {"digest": "ab" * 32, "key": "user:42", "value": "x", "max_tokens": 9, "pass": 3, "PWD": "/srv"}
    value |= {"password": None, "token": True, "secret": "${SECRET}", "cookies": [], 7: 1.5}
    value |= {"run": ["docker", "-u", "1000:1000", "--token", "--debug", "--user", "bob"]}
    assert mask_secrets(value) == value


@pytest.mark.parametrize(
    "frame",
    [
        ["deploy", "--password", "§", "now"],
        ("curl", "-u", "bob:§"),
        [["Cookie", "§"]],
        {"name": "DB_PASSWORD", "value": "§"},
    ],
)
def test_a_neighbour_can_name_the_secret(frame):
    def filled(word):
        return map_text(frame, lambda text: text.replace("§", word))

    assert mask_secrets(filled(WORD)) == filled("[secret]")


def test_an_argument_is_judged_as_masked():
    assert mask_secrets(["--password", END + "x"]) == ["--password", "[secret]"]


def test_keys_are_masked_without_losing_an_entry():
    assert mask_secrets({TOKENS[0]: 1, TOKENS[1]: 2}) == {"[secret]": 1, "[secret] (2)": 2}


def test_what_is_nested_too_deep_is_masked_unread():
    value = "plain"
    for _ in range(5000):
        value = [value]
    assert list(texts(mask_secrets(value))) == ["[secret]"]


def test_text_that_does_not_settle_is_masked_whole(monkeypatch):
    monkeypatch.setattr(secrets, "MAX_PASSES", 1)
    assert mask_secrets(f"a password={WORD}") == "[secret]"


PIECES = [*"=:\"'\\ \n[]{}&,@/-é\ud800", "password", "token", "cookie", "--password", "Bearer ", "://", "-u"]
PIECES += ["name", "value", "[secret]", "${A}", ": ", "true", WORD, TOKENS[1], TOKENS[2], *KEY]
TEXT = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
JSON = st.recursive(
    TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(JSON)
def test_masking_twice_changes_nothing(value):
    masked = mask_secrets(value)
    assert mask_secrets(masked) == masked
