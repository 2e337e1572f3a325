import json

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator

from accounts import tokens
from seconder.asgi import application

pytestmark = pytest.mark.usefixtures("transactional_db")

CHUNKED = (b"transfer-encoding", b"chunked")


@async_to_sync
async def post(path, headers, *messages):
    """The status and JSON of the answer, or None if there is none."""
    scope = {"type": "http", "method": "POST", "path": path, "headers": [(b"host", b"localhost"), *headers]}
    client = ApplicationCommunicator(application, scope)
    for message in messages:
        await client.send_input(message)
    await client.wait(120)
    if await client.receive_nothing():
        return None
    return (await client.receive_output())["status"], json.loads((await client.receive_output())["body"])


def chunk(body, more=True):
    return {"type": "http.request", "body": body, "more_body": more}


@pytest.mark.parametrize(
    ("path", "limit"),
    [("/api/v1/incidents/", 1_000_000), ("/api/v1/alerts/generic/", 32_000_000), ("/login/", 2_621_440)],
)
def test_a_stated_length_past_the_limit_is_refused_before_any_of_the_body_arrives(path, limit):
    status, error = post(path, [(b"content-length", b"%d" % (limit + 1)), (b"hx-request", b"true")])
    assert (status, error["code"]) == (413, "too_large")
    assert f"{limit:,} bytes" in error["detail"]


def test_chunks_are_refused_as_soon_as_they_pass_the_limit():
    assert post("/api/v1/incidents/", [CHUNKED], *[chunk(b" " * 600_000)] * 2)[0] == 413


def test_a_body_in_chunks_is_read_unless_its_sender_leaves(engineer):
    headers = [CHUNKED, (b"authorization", f"Bearer {tokens.issue(engineer, actor='test')}".encode())]
    start, end = b'{"title": "Down", ', b'"severity": "SEV1"}'
    assert post("/api/v1/incidents/", headers, chunk(start + end), {"type": "http.disconnect"}) is None
    status, incident = post("/api/v1/incidents/", headers, chunk(start), chunk(end, more=False))
    assert (status, incident["id"], incident["title"]) == (201, "INC-001", "Down")
