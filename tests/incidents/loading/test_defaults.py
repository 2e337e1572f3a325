import json

import pytest
from django.core.management import CommandError

from incidents.models import Service

FILE = """\
defaults:
  owner: shop
  depends_on: [dns]
  runbook: ops/$service
  metrics:
    errors: 'rate(errors_total{job="$service"}[2m])'
    cpu: 'cpu{job="$service"}'
  health: {command: [./ping, $service], cwd: bin, timeout_s: 9}
  restart:
    kubernetes: {name: $service, namespace: shop, context: live}
services:
  - name: DNS
  - name: 1.10
    owner: edge
    runbook: null
    metrics: {cpu: null, errors: 'mine{a="$service"}', pool: pool}
    health: {url: "http://127.0.0.1:1/"}
    restart: {kubernetes: {namespace: edge}}
"""


def service(name):
    return Service.objects.get(name=name)


def test_each_service_gets_the_defaults_under_its_own_name(load, tmp_path):
    load("services", FILE)
    dns = service("dns")
    assert (dns.owner.name, dns.runbook, list(dns.depends_on.all())) == ("shop", "ops/dns", [])
    assert dns.config["metrics"] == {"errors": 'rate(errors_total{job="dns"}[2m])', "cpu": 'cpu{job="dns"}'}
    assert (dns.settings.health.command, dns.settings.health.cwd) == (("./ping", "dns"), f"{tmp_path}/bin")
    assert load("services", FILE) == "Services: 2 unchanged.\n"


def test_a_services_own_values_win(load):
    load("services", FILE)
    own = service("1.10")
    assert (own.owner.name, own.runbook, own.depends_on.get().name) == ("edge", "", "dns")
    assert own.config["metrics"] == {"errors": 'mine{a="$service"}', "pool": "pool"}
    assert own.config["health"] == {"url": "http://127.0.0.1:1/", "timeout_s": 9}
    assert own.config["restart"]["kubernetes"] == {"name": "1.10", "namespace": "edge", "context": "live"}


def test_a_defaults_token_goes_to_no_other_address(load):
    call = {"url": "https://a.example/$service", "headers": {"Authorization": "${TOKEN}"}}
    services = [{"name": "a"}, {"name": "b", "restart": {"http": {"url": "https://b.example/"}}}]
    load(
        "services", json.dumps({"services": services, "defaults": {"restart": {"http": call}}}), name="s.json"
    )
    assert service("a").config["restart"]["http"] == call | {"url": "https://a.example/a"}
    assert service("b").config["restart"]["http"] == {"url": "https://b.example/"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('{a="$service",b=~"$service-.*"}', '{a="a.b",b=~"a[.]b-.*"}'),
        ("{a!~ '$service'} |~ `${service}_x` |= `$service`", "{a!~ 'a[.]b'} |~ `a[.]b_x` |= `a.b`"),
        ('{a="\\"=~",b="$service",c="$$service"}', '{a="\\"=~",b="a.b",c="$service"}'),
        ('{a="b"} # it\'s $service\n|~ "$service"', '{a="b"} # it\'s a.b\n|~ "a[.]b"'),
    ],
)
def test_a_name_stays_text_in_a_query(load, written, meant):
    defaults = {"metrics": {"cpu": written}, "logs": {"loki": written}}
    load("services", f"defaults: {json.dumps(defaults)}\n---\n- name: a.b")
    assert service("a.b").config == {"metrics": {"cpu": meant}, "logs": {"loki": meant}}


def test_a_name_may_be_part_of_a_metrics(load):
    load("services", "defaults: {metrics: {cpu: '${service}_cpu'}}\nservices: [{name: cart}]")
    assert service("cart").config["metrics"] == {"cpu": "cart_cpu"}


@pytest.mark.parametrize(
    ("defaults", "own", "message"),
    [
        ("owner: a\n  ownr: b", "", "line 3: unknown key 'ownr'"),
        ("owner: a\n  name: b", "", "line 3: name is a service's own"),
        (
            "approval:\n    quorum: 0",
            "approval: {cooldown_s: 1}",
            r"line 3: approval.quorum: .*\(Service a-b",
        ),
        ("approval:\n    quorum: 2", "approval:\n    cooldown_s: -1", "line 7: approval.cooldown_s"),
        ("owner: a\n  depends_on: [$service-db]", "", "line 3: depends_on names 'a-b-db'"),
        ("owner: a", "restricted: maybe", "line 5: restricted 'maybe'"),
        ("logs:\n    files: [$service_x.log]", "", r"line 3: logs.files: \$service_x is unclear"),
        ("metrics:\n    cpu: ${service}_cpu", "", "line 3: metrics.cpu: outside quotes, a-b_cpu is no"),
        ("- a", "", "line 1: `defaults` needs keys"),
        ("owner: a\n---\ndefaults: {}", "", "line 4: `defaults` is given twice"),
    ],
)
def test_an_error_names_the_line_where_the_value_is_written(load, defaults, own, message):
    with pytest.raises(CommandError, match=f"services.yaml, {message}"):
        load("services", f"defaults:\n  {defaults}\nservices:\n- name: a-b\n  {own}\n")
    assert not Service.objects.exists()


def test_defaults_count_towards_the_files_size(load, monkeypatch):
    monkeypatch.setattr("incidents.loading.defaults.MAX_FILE_BYTES", 500)
    with pytest.raises(CommandError, match="with `defaults` in each service, the file is over the limit"):
        load("services", FILE)
