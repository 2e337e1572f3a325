import pytest

from tests.support import factories


@pytest.fixture
def estate(db):
    vault = factories.service("vault", owner="security", restricted=True)
    factories.incident(vault, title="Keys leaked")
    factories.incident(factories.service("shop", depends_on=[vault]), title="Slow")
    factories.incident(None, title="Unattributed")


LISTS = ["/", "/services/", "/services/shop/", "/incidents/", "/api/v1/services/", "/api/v1/incidents/"]


def client_of(person):
    client = factories.api(person)
    client.force_login(person)
    return client


@pytest.mark.parametrize("path", LISTS)
def test_a_restricted_service_is_seen_by_its_team_and_admins_alone(estate, engineer, admin, path):
    outsider = client_of(engineer).get(path)
    assert outsider.status_code == 200
    assert "vault" not in outsider.text
    assert "Keys leaked" not in outsider.text
    for insider in (admin, factories.user("sue", "engineer", teams=["security", "other"])):
        assert "vault" in client_of(insider).get(path).text


def test_an_incident_with_no_service_is_seen_by_all(estate, engineer):
    found = factories.api(engineer).get("/api/v1/incidents/").json()["results"]
    assert [one["title"] for one in found] == ["Unattributed", "Slow"]


@pytest.mark.parametrize(
    ("route", "hidden", "absent"), [("services", "vault", "vaulx"), ("incidents", "INC-001", "INC-009")]
)
def test_not_yours_answers_as_does_not_exist(estate, engineer, route, hidden, absent):
    api = factories.api(engineer)
    first, second = (api.get(f"/api/v1/{route}/{name}/") for name in (hidden, absent))
    assert first.status_code == second.status_code == 404
    assert first.text.replace(hidden, absent) == second.text


@pytest.mark.parametrize("path", LISTS)
def test_a_sender_reads_nothing(estate, path):
    assert client_of(factories.user("ci", "sender")).get(path).status_code == 403


@pytest.mark.parametrize("path", ["/incidents/", "/api/v1/incidents/"])
def test_filtering_by_a_service_in_any_case_shows_only_what_may_be_seen(estate, engineer, admin, path):
    assert "Keys leaked" in client_of(admin).get(path, {"service": "VAULT"}).text
    for name in ("vault", "vaulx"):
        answer = client_of(engineer).get(path, {"service": name})
        assert answer.status_code == 200
        assert "Keys leaked" not in answer.text
        assert "Unattributed" not in answer.text
