import pytest

from incidents.runbooks import page, queries

TOP, DOWN, SLOW, TWIN, OTHER = (f"{digit}123456789abcdef0123456789abcdef" for digit in "abcde")
EXPORT = {
    f"Ops {TOP}.md": f"# Ops\n\n[Down](Ops%20{TOP}/Cart%20is%20down%20{DOWN}.md)",
    f"Ops {TOP}/Cart is down {DOWN}.md": "<aside>\nMind the batch.\n\n</aside>",
    f"Ops {TOP}/Slow (EU) {SLOW}.md": "Wait.",
    f"Old/Slow (EU) {TWIN}.md": "Do not wait.",
    "plain.md": "No id.",
}


@pytest.mark.parametrize(
    ("reference", "body"),
    [
        ("cart-is-down", "<aside>"),
        ("Ops/Cart Is Down", "<aside>"),
        ("ops", "# Ops"),
        ("ops/slow-eu", "Wait."),
        ("slow-eu", None),
        (f"https://www.notion.so/acme/Slow-EU-{TWIN}?pvs=4#{OTHER}", "Do not wait."),
        (f"https://acme.notion.site/Since-renamed-{DOWN}", "<aside>"),
        (f"https://www.notion.so/{DOWN.upper()}", "<aside>"),
        (f"https://www.notion.so/{TOP}?v={OTHER}&p={SLOW}&pm=s", "Wait."),
        ("b1234567-89ab-cdef-0123-456789abcdef", "<aside>"),
        (f"https://www.notion.so/Cart-is-down-{OTHER}", None),
        (f"https://www.notion.so/Plain-{OTHER}", "No id."),
    ],
)
def test_a_page_is_found_by_its_name_or_its_id(load, reference, body):
    load("runbooks", EXPORT)
    found = queries.find(reference)
    assert (found and found.body.split("\n")[0]) == body


def test_a_page_reads_as_it_did_in_notion(load):
    load("runbooks", EXPORT)
    down = queries.runbook("cart is down")
    assert down.title == "Cart is down"
    assert page.render(down).html.strip() == "<p>Mind the batch.</p>"
    assert f'href="{down.get_absolute_url()}"' in page.render(queries.runbook("ops")).html
