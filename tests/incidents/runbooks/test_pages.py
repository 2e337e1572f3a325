import pytest

from incidents.runbooks.page import render
from tests.support import factories
from tests.support.factories import runbook

pytestmark = pytest.mark.usefixtures("db")


@pytest.mark.parametrize(
    ("link", "tag"),
    [
        ("../web/README.md#Roll-back", '<a href="/runbooks/web/readme/#section-roll-back"'),
        ("Disk%20Full.md", '<a href="/runbooks/db/disk%20full/"'),
        ("../web/", '<a href="/runbooks/web/readme/"'),
        ('{{< ref "./Disk Full.md" >}}', '<a href="/runbooks/db/disk%20full/"'),
        ("#steps", '<a href="#section-steps"'),
        ("https://example.com/?a=1&b=2", '<a href="https://example.com/?a=1&amp;b=2"'),
        ("diagram.png", "<a>"),
    ],
)
def test_links_lead_where_the_author_meant(link, tag):
    runbook("web/readme"), runbook("db/disk full")
    assert tag in render(runbook("db/slow", f"[see]({link})")).html


def test_headings_get_anchors_and_the_title_is_not_repeated():
    rendered = render(runbook(body="# Service down\n## Steps\n### Main\n##\n## Steps"))
    assert "Service down" not in rendered.html
    assert '<h3 id="section-main">' in rendered.html
    assert [anchor for _, anchor in rendered.contents] == [
        "section-steps",
        "section-untitled",
        "section-steps-1",
    ]


def test_comments_and_folds_are_not_shown_except_in_code():
    body = "<!-- a\nnote -->\n<details>\n<summary>More</summary>\nText\n</details>\n\n```\n<!-- kept -->\n```"
    html = render(runbook(body=body)).html
    assert html.startswith("<p><strong>More</strong></p>\n<p>Text</p>\n<pre")
    assert "&lt;!-- kept --&gt;" in html


def test_a_runbooks_text_stays_text(engineer):
    body = (
        '<script>x</script> ![a](https://example.com/a.png) [b](javascript:x) [c](#a "<h1>")\n# " onload="x'
    )
    html = render(runbook(body=body)).html
    assert not any(bad in html for bad in ("<script", "<img", 'href="javascript'))
    assert '<h1 id="section--onloadx">' in html
    assert html in factories.browser(engineer).get("/runbooks/service-down/").text


def test_the_list_can_be_searched(engineer):
    runbook(), runbook("disk", "Free `<b>` space.", "Disk full")
    browser = factories.browser(engineer)
    assert "Service down" in browser.get("/runbooks/").text
    page = browser.get("/runbooks/", {"q": "space"}).text
    assert "Free &lt;b&gt; space." in page
    assert "Service down" not in page
    assert "No runbook holds" in browser.get("/runbooks/", {"q": "zebra"}).text


def test_the_api_lists_searches_and_reads(engineer):
    long = runbook("db/disk", "## Fix\nFree space.\n## More\n" + "text\n" * 2000, "Disk full")
    api = factories.api(engineer)
    listed = {"slug": "db/disk", "title": "Disk full", "path": "db/disk.md"}
    assert api.get("/api/v1/runbooks/").json() == {"results": [listed], "next": None}
    assert api.get("/api/v1/runbooks/?q=space").json()["results"][0]["excerpt"] == "Free space."
    assert api.get("/api/v1/runbooks/db/disk").json()["body"] == long.body
    assert api.get("/api/v1/runbooks/db/disk/?section=fix").json()["body"] == "## Fix\nFree space."
    assert api.get("/api/v1/runbooks/nope/").json()["code"] == "not_found"


def test_a_sender_reads_no_runbook():
    runbook()
    sender = factories.user("bot", "sender")
    for client, prefix in ((factories.api(sender), "/api/v1"), (factories.browser(sender), "")):
        for path in ("/runbooks/", "/runbooks/?q=logs", "/runbooks/service-down/"):
            assert client.get(prefix + path).status_code == 403
