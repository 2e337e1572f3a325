import pytest
from django.core.management import CommandError

from incidents.models import Runbook
from incidents.runbooks.queries import search
from tests.support import factories

FOLDER = {
    "DB/Disk Full.md": "---\ntitle: Out of space\n---\n\n# Other\n\nFree some space.\n",
    "DB/README.md": "```sh\n# not a title\n```\n\n## Steps\n",
    "web/README.MD": "The *web* tier\n===\n\nRestart it.",
    "web/slow.markdown": "Wait.",
    "web/_index.md": "---\ntitle: web\n---\n",
    "web/notes.txt": "no",
    ".git/a.md": "no",
    "node_modules/a.md": "no",
}


def test_slugs_come_from_paths_and_titles_from_the_best_source(load):
    assert "no text: web/_index.md." in load("runbooks", FOLDER)
    assert dict(Runbook.objects.values_list("slug", "title")) == {
        "db/disk full": "Out of space",
        "db/readme": "DB",
        "web/readme": "The web tier",
        "web/slow": "slow",
    }
    assert Runbook.objects.get(slug="db/disk full").body == "# Other\n\nFree some space."


def test_loading_again_changes_nothing(load):
    load("runbooks", FOLDER)
    assert "Runbooks: 4 unchanged." in load("runbooks", FOLDER)
    assert factories.events() == ["runbooks.loaded"]


def test_search_follows_an_edit(load):
    load("runbooks", {"a.md": "apples"})
    assert "1 changed" in load("runbooks", {"a.md": "pears"})
    assert (search("apples"), [match.slug for match in search("pear")]) == ([], ["a"])


def test_a_removed_file_is_kept_until_pruned(load):
    factories.runbook("old")
    assert "--prune removes them: old." in load("runbooks", {"a.md": "A"})
    assert "1 would be removed" in load("runbooks", {}, "--prune", "--dry-run")
    assert Runbook.objects.count() == 2
    load("runbooks", {}, "--prune")
    assert Runbook.objects.get().slug == "a"


def test_one_file_can_be_loaded(load):
    load("runbooks", "Text", name="One.md")
    assert Runbook.objects.get().slug == "one"
    with pytest.raises(CommandError, match="name ends in one of"):
        load("runbooks", "Text", name="one.txt")


def test_a_link_out_of_the_folder_is_not_followed(load, tmp_path):
    load("runbooks", {"a.md": "A"})
    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "docs/leak.md").symlink_to(tmp_path / "secret")
    (tmp_path / "docs/team").symlink_to(tmp_path)
    assert "lead out of the folder: leak.md, team." in load("runbooks", {})
    assert Runbook.objects.count() == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.md": "A", "a.markdown": "B"}, "its slug a is also that of a.markdown"),
        (
            {"a.md": "A", "b.md": "Restart the service.\0" + " Then check it." * 20},
            "b.md, line 1: there is a NUL",
        ),
        ({"a\nb.md": "A"}, "printable characters"),
        ({"a.txt": "A"}, "found no Markdown"),
        ({}, "No such file"),
        ({f"{n}.md": "A" for n in range(3)}, "over the limit of 2 Markdown files"),
    ],
)
def test_a_bad_folder_neither_loads_nor_prunes(load, monkeypatch, files, message):
    monkeypatch.setattr("incidents.loading.runbooks.MAX_RUNBOOKS", 2)
    factories.runbook("old")
    with pytest.raises(CommandError, match=message):
        load("runbooks", files, "--prune")
    assert Runbook.objects.get().slug == "old"
