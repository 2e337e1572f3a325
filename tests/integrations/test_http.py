import itertools
import logging
import socket
import ssl
import threading

import pytest

from integrations import http
from tests.support.http import HANG_UP, SILENCE, Reply, Server, certificate
from tests.support.programs import eventually, free_port


@pytest.fixture
def proxy(monkeypatch):
    with Server() as proxy:
        for name, value in {"http_proxy": proxy.url, "https_proxy": proxy.url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        yield proxy


def get(url, timeout_s=30, **options):
    return http.request("GET", url, timeout_s=timeout_s, **options)


@pytest.mark.parametrize(
    ("declared", "body", "text"),
    [
        ("", "Сбой\0".encode(), "Сбой\ufffd"),
        ("; charset=windows-1251", "Сбой".encode("cp1251"), "Сбой"),
        ("; charset=unheard-of", "Сбой".encode(), "Сбой"),
        ("; charset=hex", b"down", "\ufffd"),
    ],
)
def test_text_follows_the_declared_charset(server, declared, body, text):
    reply = Reply(body=body, headers={"Content-Type": f"text/plain{declared}"})
    assert get(server.on("/x", reply)).text == text


def test_a_request_carries_what_it_was_given(server):
    url = server.on("/x", Reply(201, json={"id": 1})) + "?a=1"
    response = http.request("PUT", url, timeout_s=30, headers={"X-A": "b"}, params={"q": "a&b"}, json=[1])
    assert (response.ok, response.json(), response.headers["content-type"]) == (
        True,
        {"id": 1},
        "application/json",
    )
    (seen,) = server.requests
    assert (seen.method, seen.query, seen.headers["X-A"], seen.json) == (
        "PUT",
        {"a": "1", "q": "a&b"},
        "b",
        [1],
    )


def test_a_redirect_is_not_followed(server):
    response = get(server.on("/x", Reply(302, headers={"Location": "/y"})))
    assert (response.ok, len(server.requests)) == (False, 1)
    assert "never followed" in response.brief


def test_an_endless_body_is_cut(server):
    response = get(server.on("/x", Reply(body=itertools.repeat(b"[" * 4096))), max_body=100_000)
    assert (len(response.body), response.cut, response.json()) == (100_000, True, None)
    assert not get(server.on("/x", Reply(body="four")), max_body=4).cut


@pytest.mark.parametrize("start", ["HTTP/1.1 200 OK\r\nX-Slow: ", "HTTP/1.1 200 OK\r\n\r\n"])
def test_the_deadline_holds_against_a_drip_and_hangs_up(server, start):
    before = set(threading.enumerate())
    drip = Reply(body=itertools.chain([start], itertools.repeat("x")), pause_s=0.02, raw=True)
    with pytest.raises(http.NoAnswer, match=r"within 0\.5 s"):
        get(server.on("/x", drip), timeout_s=0.5)
    eventually(lambda: set(threading.enumerate()) <= before, "both ends to let go", timeout=20)


@pytest.mark.parametrize("reply", [HANG_UP, SILENCE, Reply(body="part", headers={"Content-Length": "9"})])
def test_no_whole_answer_is_told_from_never_sent(server, reply):
    with pytest.raises(http.NoAnswer):
        get(server.on("/x", reply), timeout_s=0.5)
    assert len(server.requests) == 1


def test_a_request_reported_as_not_sent_is_never_sent_later(server, monkeypatch):
    before, release, resolve = set(threading.enumerate()), threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args: release.wait() and resolve(*args))
    with pytest.raises(http.NotSent, match="within"):
        get(server.url, timeout_s=0.1)
    release.set()
    eventually(lambda: set(threading.enumerate()) <= before)
    assert server.requests == []


def test_errors_and_logs_hold_no_credentials(server, caplog):
    caplog.set_level(logging.INFO)
    port = free_port()
    with pytest.raises(http.NotSent) as refused:
        get(f"http://me:hunter2@127.0.0.1:{port}/hunter2?key=hunter2")
    assert str(refused.value) == f"Could not connect to http://127.0.0.1:{port}: Connection refused."
    assert refused.value.retryable
    get(f"{server.url}/hunter2")
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("value", ["hunter2\nX-Other: 1", "hunter2é"])
def test_a_bad_header_is_not_sent_or_quoted(server, value):
    with pytest.raises(http.NotSent, match="header") as error:
        get(server.url, headers={"Authorization": value})
    assert "hunter2" not in str(error.value)
    assert server.requests == []


@pytest.mark.parametrize(
    "url", ["", "localhost:80", "ftp://localhost", "http://", "http://localhost:99999", "http://[x"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(http.NotSent, match="full http"):
        get(url)


def test_tls_is_verified(tmp_path, server):
    cert, key = certificate(tmp_path)
    with Server(tls=(cert, key)) as secure:
        with pytest.raises(http.NotSent, match="not trusted"):
            get(secure.url)
        assert get(secure.url, tls=ssl.create_default_context(cafile=cert)).status == 404


def test_https_to_a_plain_server_says_so():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as peer:
                peer.recv(65536)
                peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=answer).start()
        with pytest.raises(http.NotSent, match="speak https"):
            get(f"https://127.0.0.1:{listener.getsockname()[1]}")


def test_only_loopback_goes_round_the_proxy(server, proxy):
    for url in (server.url, f"http://localhost:{server.server_port}", "http://shop.invalid/"):
        get(url)
    assert len(server.requests) == 2
    assert [request.headers["Host"] for request in proxy.requests] == ["shop.invalid"]


def test_a_refused_tunnel_counts_as_not_sent(proxy):
    with pytest.raises(http.NotSent, match="proxy"):
        get("https://shop.invalid/")
    assert [request.method for request in proxy.requests] == ["CONNECT"]
