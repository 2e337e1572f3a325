"""Renaming and retiring services."""

from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from audit.models import Entry
from incidents import queries, readers
from incidents.models import Incident, Service
from incidents.oncall.models import Shift
from tests.support import factories
from tests.support.alerts import Monitor
from tests.support.reads import reader

PAY = "{name: pay, status: operational, logs: {files: [pay.log]}, restart: {command: ['true']}}"
PAYMENTS = "{name: payments, previous_names: [Pay], owner: finance, restricted: true}"
WEB = "{name: web, depends_on: [pay]}"


@pytest.fixture
def define(load):
    def define(*entries, option=None, name="services.yaml"):
        return load("services", f"services: [{', '.join(entries)}]", *filter(None, [option]), name=name)

    return define


def live():
    return list(Service.objects.filter(retired_at=None).values_list("name", flat=True))


class TestAServiceThatTheFileLacks:
    def test_stops_the_load_unless_it_is_kept_or_pruned(self, define):
        define(PAY, "{name: db}")
        with pytest.raises(
            CommandError, match=r"services\.yaml once defined services that it now lacks: pay"
        ):
            define("{name: db}", "{name: payments}")
        assert live() == ["db", "pay"]
        assert "left alone: pay." in define("{name: db}", option="--keep")
        assert "Retired: pay" in define("{name: db}", option="--prune")
        assert (live(), factories.events()[-1]) == (["db"], "service.retired")
        assert define("{name: db}") == "Services: 1 unchanged.\n"

    def test_is_not_another_files_nor_one_that_moved(self, define):
        define(PAY, "{name: db}")
        define("{name: db}", "{name: cache}", name="more.yaml")
        assert "Retired" not in define(PAY, option="--prune")
        assert live() == ["cache", "db", "pay"]

    def test_is_noticed_through_a_link(self, define, tmp_path):
        define(PAY)
        (tmp_path / "current").symlink_to(tmp_path)
        with pytest.raises(CommandError, match="lacks: pay"):
            define("{name: db}", name="current/services.yaml")

    def test_with_no_file_on_record_is_left_until_a_file_defines_it(self, define):
        define(PAY, "{name: db}")
        Service.objects.update(source="")
        assert "left alone: pay" in define("{name: db}", option="--prune")
        define(PAY, name="other.yaml")
        define("{name: cache}", name="other.yaml", option="--prune")
        assert live() == ["cache", "db"]

    def test_cannot_be_depended_on_and_comes_back_with_its_dependents(self, define, engineer):
        define(PAY)
        define(WEB, name="web.yaml")
        number = Service.objects.get(name="pay").pk
        with pytest.raises(CommandError, match="depends_on names 'pay', which is no live service"):
            define("{name: shop, depends_on: [pay]}", option="--prune")
        assert "Take pay out of `depends_on` for web." in define(option="--prune")
        assert not queries.service(engineer, "web").depends_on.all()
        assert "Changed: pay (retired, " in define("{name: pay}")
        [pay] = queries.service(engineer, "web").depends_on.all()
        assert (pay.pk, pay.status) == (number, "unknown")


class TestRenaming:
    def test_keeps_the_history_and_ends_the_old_name(self, define, engineer):
        define(PAY, WEB)
        incident = factories.incident(Service.objects.get(name="pay"))
        for said in ("Changed: payments (name, previous_names, ", "2 unchanged"):
            assert said in define(PAYMENTS, WEB.replace("pay", "payments"))
        assert live() == ["payments", "web"]
        assert Incident.objects.get(service__name="payments", service__dependents__name="web") == incident
        data = Entry.objects.get(event="service.changed", service="payments").data
        assert (data["before"]["name"], data["after"]["name"]) == ("pay", "payments")
        for person in (engineer, factories.user("fay", "engineer", teams=["finance"])):
            api = factories.api(person)
            proposal = {"action": "restart_service", "arguments": {"name": "pay"}}
            assert api.post("/api/v1/proposals/", proposal).status_code == 404
            assert api.get("/api/v1/services/pay/").status_code == 404
            assert "no service 'pay'" in str(reader(person)("search_service_logs", service="pay"))
        assert not queries.incidents(engineer)
        assert queries.hidden_from(engineer) == readers.hidden_from_some(None) == {"pay", "payments"}

    def test_a_policy_rule_follows_it(self, define, tool_folder, engineer):
        define(PAY, "{name: db}", "{name: web}")
        tool_folder.load(policy="rules: [{effect: deny, services: [pay]}]")
        define("{name: payments, previous_names: [pay]}", "{name: web}", option="--prune")
        read = reader(engineer)
        assert "policy_denied" in str(read("get_service_status", name="payments"))
        assert read("get_service_status", name="web")["service"]
        assert queries.ended_among({"names": ["Pay", "payments", "db", "web", "other"]}) == {"pay", "db"}

    def test_again_and_back(self, define):
        define("{name: a}")
        define("{name: b, previous_names: [a]}")
        define("{name: c, previous_names: [a, b]}")
        with pytest.raises(CommandError, match=r"name 'a' is a previous name of c.*previous_names: \[c\]"):
            define("{name: a}", option="--keep")
        define("{name: a, previous_names: [c]}")
        assert Service.objects.get().names == ["a", "b", "c"]

    def test_when_both_names_exist_the_old_one_is_retired(self, define):
        define(PAY, "{name: payments}")
        Service.objects.update(source="")
        assert "Retired: pay" in define(PAYMENTS)
        assert (live(), define(PAYMENTS)) == (["payments"], "Services: 1 unchanged.\n")

    def test_a_name_is_passed_on_in_a_later_load(self, define):
        define("{name: a, description: old}")
        define("{name: b, previous_names: [a], description: old}")
        define("{name: b, description: old}", "{name: a, description: new}")
        rows = Service.objects.order_by("pk").values_list("name", "previous_names", "description")
        assert list(rows) == [("b", [], "old"), ("a", [], "new")]

    @pytest.mark.parametrize(
        ("entries", "message"),
        [
            (["{name: a, previous_names: b}", "{name: b, previous_names: a}"], "'b', which this file still"),
            (["{name: b, previous_names: a}", "{name: c, previous_names: b}"], "'b', which this file still"),
            (["{name: a, previous_names: a}"], "'a', which this file still defines"),
            (["{name: c, previous_names: a}", "{name: d, previous_names: a}"], "a previous name of c too"),
            (["{name: c, previous_names: [{a: b}]}"], "in previous_names must be"),
        ],
    )
    def test_what_is_unclear_changes_nothing(self, define, entries, message):
        define("{name: a}", "{name: b}")
        with pytest.raises(CommandError, match=f"line 1.*{message}"):
            define(*entries, option="--prune")
        assert live() == ["a", "b"]


class TestARetiredService:
    @pytest.fixture(autouse=True)
    def retired(self, define):
        define(PAY, "{name: vault, owner: security, restricted: true}", "{name: db}")
        pay = Service.objects.get(name="pay")
        factories.incident(pay, title="Cards fail")
        pay.changes.create(kind="deploy", version="7", time=timezone.now())
        now = timezone.now()
        Shift.objects.create(person="Ann", service=pay, starts_at=now, ends_at=now + timedelta(days=1))
        define("{name: db}", option="--prune")

    @pytest.mark.parametrize(
        ("tool", "arguments"),
        [
            ("get_service_status", {"name": "pay"}),
            *((tool, {"service": "pay"}) for tool in ("search_service_logs", "summarize_service_logs")),
            *((tool, {"service": "pay"}) for tool in ("query_metrics", "rank_causes", "get_pods")),
            ("rank_causes", {"incident_id": "INC-001"}),
        ],
    )
    def test_is_not_read(self, engineer, tool, arguments):
        assert "is retired" in str(reader(engineer)(tool, **arguments))

    def test_is_not_acted_on(self, engineer):
        api, ci = factories.api(engineer), factories.api(factories.user("ci", "sender"))
        answers = [
            api.post("/api/v1/proposals/", {"action": "restart_service", "arguments": {"name": "pay"}}),
            api.post("/api/v1/incidents/", {"title": "Again", "severity": "SEV1", "service": "pay"}),
            *(client.post("/api/v1/changes/", {"service": "pay"}) for client in (api, ci)),
        ]
        assert [answer.status_code for answer in answers] == [404] * 4

    def test_is_off_the_lists_and_the_map(self, engineer):
        read, browser = reader(engineer), factories.browser(engineer)
        assert [
            one["name"] for one in factories.api(engineer).get("/api/v1/services/").json()["results"]
        ] == ["db"]
        assert [one["name"] for one in read("list_services")["services"]] == ["db"]
        assert (read("rank_causes", service="db")["examined"], read("get_oncall_schedule")["now"]) == (
            ["db"],
            [],
        )
        for path in ("/", "/services/"):
            assert "/services/pay/" not in browser.get(path).text

    def test_keeps_its_history_for_those_who_could_read_it(self, engineer):
        read, browser = reader(engineer), factories.browser(engineer)
        page = browser.get("/services/pay/").text
        assert "This service is retired" in page
        assert "Cards fail" in page
        assert "Propose a restart" not in page
        assert "operational" not in page + browser.get("/incidents/INC-001/").text.split('id="health"')[0]
        assert len(factories.api(engineer).get("/api/v1/incidents/?service=pay").json()["results"]) == 1
        assert read("list_incidents", service="pay")["incidents"]
        assert read("list_changes", service="pay")["changes"]
        assert browser.get("/services/vault/").status_code == 404
        assert "no service 'vault'" in str(read("get_service_status", name="vault"))
        insider = factories.user("sam", "engineer", teams=["security"])
        assert factories.browser(insider).get("/services/vault/").status_code == 200
        assert (queries.hidden_from(engineer), queries.hidden_from(insider)) == ({"vault"}, set())

    def test_an_alert_for_it_or_for_an_old_name_is_kept_apart_but_never_made_public(self, define, engineer):
        define("{name: store, previous_names: [db]}")
        Monitor().deliver([{"title": "Down", "service": name} for name in ("pay", "db", "vault")], "generic/")
        assert list(queries.incidents(engineer).filter(title="Down").values_list("service", "summary")) == [
            (None, "The alert names the service db, which is now called store."),
            (None, "The alert names the service pay, which is retired."),
        ]
        assert Incident.objects.get(number=4).service_name == "vault"
