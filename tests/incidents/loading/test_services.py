import json

import pytest
from django.core.management import CommandError

from accounts.models import Team
from audit.models import Entry
from incidents.models import Service
from tests.support import factories

FILE = """\
services:
  - name: Inventory
    owner: fulfilment
    restricted: yes
    status: Down
    depends_on: [Database]
    logs: {files: [logs/inventory.log]}
    restart: {command: [sleep, 1.10, no]}
    approval: {quorum: 2}
  - name: database
"""


def test_services_are_stored_as_written(load, tmp_path):
    assert "Services: 2 added." in load("services", FILE)
    service = Service.objects.get(name="inventory")
    assert (service.owner.name, service.restricted, service.status) == ("fulfilment", True, "down")
    assert [other.name for other in service.depends_on.all()] == ["database"]
    assert service.config["logs"] == {"files": [str(tmp_path / "logs/inventory.log")]}
    assert service.settings.restart.command == ("sleep", "1.10", "no")
    assert factories.events() == ["team.created", "service.created", "service.created"]


def test_loading_again_changes_nothing_not_even_a_status(load):
    load("services", FILE)
    Service.objects.update(status="operational")
    assert load("services", FILE) == "Services: 2 unchanged.\n"
    assert Service.objects.get(name="inventory").status == "operational"
    assert Entry.objects.count() == 3


def test_a_changed_command_or_rule_is_plain_in_the_audit_log(load):
    load("services", FILE)
    output = load("services", FILE.replace("sleep", "reboot").replace("    approval: {quorum: 2}\n", ""))
    assert "Changed: inventory (restart, approval)" in output
    data = json.loads(Entry.objects.get(event="service.changed").data_text)
    assert [data[side]["restart"]["command"][0] for side in ("before", "after")] == ["sleep", "reboot"]
    assert [data[side]["approval"]["quorum"] for side in ("before", "after")] == [2, 1]


def test_a_dry_run_says_what_would_change_and_changes_nothing(load):
    assert "2 would be added" in load("services", FILE, "--dry-run")
    assert (Service.objects.count(), Team.objects.count(), Entry.objects.count()) == (0, 0, 0)


def test_a_failed_audit_entry_undoes_the_load(load, monkeypatch):
    monkeypatch.setattr("incidents.loading.services.record", lambda *args, **data: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load("services", FILE)
    assert (Service.objects.count(), Team.objects.count()) == (0, 0)


def test_services_not_in_the_file_are_left_alone_and_may_be_depended_on(load):
    load("services", FILE)
    output = load("services", 'Name,Depends on\nweb,"database, inventory"\n', name="more.csv")
    assert "left alone: database, inventory." in output
    assert Service.objects.get(name="web").depends_on.count() == 2


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("  - name: INVENTORY", "line 11: name 'INVENTORY' is already used at line 2"),
        ("  - name: my shop", "line 11: name 'my shop' must be"),
        ("  - owner: x", "line 11: name is missing"),
        ("    name: again", "line 11: 'name' is already on line 10"),
        ("    aproval: {}", "line 11: unknown key 'aproval'. Keys: .*approval"),
        ("    approval:\n      quorum: 1\n      self: true", "line 13: approval.self: unknown key"),
        ("    restart: {command: reboot now}", "line 11: restart.command: no shell"),
        ("    depends_on: [cache]", "line 11: depends_on names 'cache'.* Services: database, inventory"),
        ("    depends_on: database", "line 11: database cannot depend on itself"),
        ("    status: restarting", "line 11: status 'restarting' must be one of"),
        ("    restricted: maybe", "line 11: restricted 'maybe' must be true or false"),
        ("    restricted: true", "line 11: a restricted service needs an owner"),
    ],
)
def test_a_mistake_names_its_line_and_loads_nothing(load, more, message):
    with pytest.raises(CommandError, match=f"services.yaml, {message}"):
        load("services", FILE + more)
    assert (Service.objects.count(), Entry.objects.count()) == (0, 0)


def test_an_unknown_column_is_an_error_too(load):
    with pytest.raises(CommandError, match="unknown key 'restriced'"):
        load("services", "name,restriced\nweb,true\n", name="services.csv")


def test_an_option_that_would_do_nothing_is_refused(load):
    with pytest.raises(CommandError, match="--keep is for loading services"):
        load("incidents", "title,severity\nSlow,SEV2", "--keep")
