import pytest
import yaml

from evals.case import Case

SHOP = """\
name: shop
services:
  - name: web
    status: degraded
    depends_on: [orders]
    logs: -10m..now x30 ERROR orders answered 500
  - name: orders
    status: degraded
    depends_on: [stock]
  - name: stock
    status: down
    owner: fulfilment
    on_call: Primary Pager
    runbook: down
    metrics:
      memory: {-30m: 100, -10m: 900}
    logs: |
      -1h..-12m x5 INFO item {n} read
      -11m FATAL out of memory
  - name: mail
    can_restart: false
    logs_missing: true
incidents:
  - {id: INC-001, service: mail, title: Mail was late, opened: -2d, resolved: -1d}
  - {id: INC-002, service: web, title: Pages fail}
changes:
  - {service: mail, at: -3h, version: "1.10"}
runbooks:
  down: Restart it.
messages: Investigate INC-002
expect:
  cause: stock
  tools: [get_incident, search_service_logs|summarize_service_logs]
"""


@pytest.fixture
def shop_text():
    return SHOP


@pytest.fixture
def shop():
    """The case, with other expectations if any are given."""
    return lambda **expect: Case.model_validate(yaml.safe_load(SHOP) | ({"expect": expect} if expect else {}))
