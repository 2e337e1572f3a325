import pytest

from core.errors import NotFound
from incidents.runbooks import queries
from incidents.runbooks.passages import MAX_BODY
from tests.support.factories import runbook

pytestmark = pytest.mark.usefixtures("db")


def test_a_runbook_is_found_by_loose_names_and_links():
    for slug in ("db/disk-full", "db/restart", "web/restart", "web/readme", "mail/slow"):
        runbook(slug)
    meant = {
        " DB/Disk-Full.md ": "db/disk-full",
        "Disk Full": "db/disk-full",
        "docs\\db\\restart.md": "db/restart",
        "web": "web/readme",
        "https://git.example/ops/blob/main/web/restart.md?plain=1#steps": "web/restart",
        "https://wiki.example/pages/Disk%20Full/": "db/disk-full",
        "https://wiki.example/db/restart/index.html": "db/restart",
        "https://wiki.example/mail/disk-full": None,
        "restart": None,
        "other/slow": None,
        "https://[": None,
        "\0\ud800": None,
        "": None,
    }
    assert {name: getattr(queries.find(name), "slug", None) for name in meant} == meant


def test_an_unknown_slug_lists_the_closest_first():
    runbook("aaa"), runbook("disk-full")
    with pytest.raises(NotFound, match="Runbooks: disk-full, aaa"):
        queries.runbook("full-disks")


def slugs(query, limit=3):
    return [match.slug for match in queries.search(query, limit)]


def test_search_stems_splits_names_and_weighs_titles_and_phrases():
    runbook("a", "Pods crash when the pool is used. Connection lost.", "PodCrashLooping")
    runbook("b", "A pod crashed when the connection pool is used up.", "PostgreSQL")
    runbook("c", "Café: 磁盘已满", "Other")
    assert slugs("pod crashing") == ["a", "b"]
    assert slugs("connection pool") == ["b", "a"]
    assert slugs("postgresql") == ["b"]
    assert slugs("cafe") == slugs("磁盘") == ["c"]
    assert slugs("pod", 1) == ["a"]


@pytest.mark.parametrize(
    "query", ['"disk', "disk AND (", "disk* -x NEAR/2 %_\\", "\0\ud800 disk", "disk " * 9999], ids=range(5)
)
def test_a_query_is_never_syntax(query):
    runbook("a", "The disk is full.")
    assert slugs(query) == ["a"]


def test_nothing_matches_nothing():
    assert slugs("disk") == []
    runbook()
    assert slugs("") == slugs("the") == slugs("?!") == slugs("zebra") == slugs("logs", -1) == []


def test_the_excerpt_is_the_matching_passage():
    runbook(
        "a", "# Disk\n\nIntro.\n\n## Fix\n\nFirst.\n\nNow **remove**\nold `snapshots`.\n\n## After\n\nRest."
    )
    runbook("b", "# Zebra")
    (match,) = queries.search("snapshot")
    assert (match.excerpt, match.section) == ("Now remove old snapshots.", "Fix")
    assert queries.search("zebra")[0].excerpt == ""


def test_a_section_comes_with_its_subsections():
    runbook("a", "# T\n## Fix *it*\n```\n# comment\n```\n### Check\none\n## Undo\n### Check\ntwo")
    assert queries.read("a").sections == ["T", "Fix it", "Check", "Undo", "Check (2)"]
    assert queries.read("a", "## fix it").body == "## Fix *it*\n```\n# comment\n```\n### Check\none"
    assert queries.read("a", "Check (2)").body == "### Check\ntwo"
    with pytest.raises(NotFound, match=r"no section 'comment'\. Sections: T, Fix it"):
        queries.read("a", "comment")


@pytest.mark.parametrize("heading", ["", "# Steps\n"])
def test_every_line_of_a_long_runbook_can_be_reached(heading):
    body = heading + "\n".join(f"Step number {n}." for n in range(1000))
    runbook("a", body)
    first = queries.read("a")
    pieces = [first, *(queries.read("a", name) for name in first.sections if ", part " in name)]
    assert "".join(piece.body for piece in pieces) == body
    assert [piece.truncated for piece in pieces] == [True, True, False]
    assert max(len(piece.body) for piece in pieces) <= MAX_BODY


def test_reading_on_reveals_sections_beyond_the_listed():
    runbook("a", "".join(f"## S{n}\n" for n in range(150)))
    assert queries.read("a").sections[-1] == "S99"
    assert queries.read("a", "S99").sections[-1] == "S149"
