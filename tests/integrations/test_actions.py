import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from integrations.actions import Restart


def load(text):
    return Restart.model_validate(yaml.safe_load(text), context={"base": Path("/etc/shop")})


@pytest.mark.parametrize(
    ("text", "kind", "timeout_s", "description"),
    [
        ("command: [kill, -1, a b]", "command", 60, "kill -1 'a b'\nFolder: /etc/shop"),
        (
            "{command: [./go], cwd: bin, env: {B: 1, A: x}}",
            "command",
            60,
            "./go\nFolder: /etc/shop/bin\nVariables: A, B",
        ),
        ("http: http://localhost/restart", "http", 60, "POST http://localhost/restart"),
        (
            "http: {url: 'http://localhost', method: put, headers: {X-Key: secret}, json: {b: é, a: null}}",
            "http",
            60,
            'PUT http://localhost\nHeaders: X-Key\nBody: {"a": null, "b": "é"}',
        ),
        ("http: {url: 'http://localhost', json: {}}", "http", 60, "POST http://localhost\nBody: {}"),
        ("kubernetes: {name: web}", "kubernetes", 300, "Rollout restart of Deployment default/web"),
        (
            "timeout_s: 60\n"
            "kubernetes: {kind: statefulSET, name: db, namespace: shop, kubeconfig: k, context: eu}",
            "kubernetes",
            60,
            "Rollout restart of StatefulSet shop/db\nContext: eu\nKubeconfig: /etc/shop/k",
        ),
    ],
)
def test_it_is_described_exactly_and_survives_storage(text, kind, timeout_s, description):
    restart = load(text)
    stored = json.dumps(restart.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    again = Restart.model_validate(json.loads(stored))
    assert again == restart
    assert getattr(again, kind)
    assert (again.timeout_s, again.describe()) == (timeout_s, description)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}", "exactly one"),
        ("{command: [a], http: 'http://localhost'}", "exactly one"),
        ("systemctl restart web", "give `command`"),
        ("command: systemctl restart web", "as a list"),
        ("command: []", "as a list"),
        ("command: [feature, on]", "quote it"),
        (r'command: ["a\0"]', "NUL"),
        ("{command: [a], timeout_s: 0}", "greater than 0"),
        ("{command: [a], timeout: 5}", "Extra inputs"),
        ("{http: 'http://localhost', env: {A: b}}", "`env` only"),
        ("{http: 'http://localhost', cwd: bin}", "`cwd` only"),
        ("http: localhost/restart", "full http"),
        ("http: http://me:secret@localhost", "put a secret in `headers`"),
        ("http: 'http://localhost/?key=${KEY}'", "put a secret in `headers`"),
        ("http: {url: 'http://localhost', json: [.nan]}", "finite"),
        ("kubernetes: {name: ../secrets}", "pattern"),
        ("kubernetes: {name: web, kind: Job}", "'Deployment', 'StatefulSet' or 'DaemonSet'"),
    ],
)
def test_a_mistake_gets_one_helpful_error(text, message):
    with pytest.raises(ValidationError, match=message) as error:
        load(text)
    assert error.value.error_count() == 1


def test_the_configuration_imports_nothing_that_can_restart():
    script = "import sys, integrations.actions; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"integrations.executors", "integrations.kubernetes.client", "django"} & set(modules)
