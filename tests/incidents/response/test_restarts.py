"""Escalation with real processes."""

import os
import signal
from contextlib import suppress

import pytest
import yaml

from tests.support.http import Reply
from tests.support.programs import eventually
from tests.support.stack import Stack, still_alive

pytestmark = pytest.mark.system


def test_an_escalation_outlives_every_process_and_is_sent_once(server, tmp_path):
    server.on("*", Reply(body="ok"))
    hook = server.url.replace("http", "json")
    channels = [{"name": name, "url": f"{hook}/{name}", "people": [name]} for name in ("ann", "bo")]
    channels.append({"name": "room", "url": f"{hook}/room"})
    (tmp_path / "notify.yaml").write_text(yaml.safe_dump({"channels": channels}))
    shifts = (f"{who},2020-01-01,2100-01-01\n" for who in ("Ann,primary", "Bo,secondary"))
    (tmp_path / "rota.csv").write_text("".join(["person,role,start,end\n", *shifts]))
    env = {"SECONDER_NOTIFY_FILE": str(tmp_path / "notify.yaml")}

    def all_sent(count):
        unfinished = stack.sql("SELECT id FROM notifications_notification WHERE state != 'done'")
        return len(server.requests) >= count and not unfinished

    with Stack(tmp_path, **env) as stack:
        stack.start().add_user("monitor", "sender")
        stack.run("load", "oncall", "rota.csv", check=True)
        stack.api("monitor").post("alerts/generic/", json={"title": "Down", "severity": "critical"})
        eventually(lambda: all_sent(2), "the first page")
        family = stack.family()
        for pid in family:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not still_alive(family), "every process to end")
        stack.process.wait()
        # Its time comes while nothing runs.
        stack.sql("UPDATE incidents_incident SET escalate_at = opened_at WHERE escalate_at IS NOT NULL")
        stack.env["SECONDER_ESCALATE_AFTER_S"] = "1"
        stack.start()
        eventually(lambda: all_sent(4), "both steps")
        assert stack.sql("SELECT escalate_at, escalations FROM incidents_incident") == [(None, 2)]
    assert sorted((one.path, one.json["title"].partition(":")[0]) for one in server.requests) == [
        ("/ann", "Opened"),
        ("/bo", "Not acknowledged"),
        ("/room", "Opened"),
        ("/room", "Still not acknowledged"),
    ]
