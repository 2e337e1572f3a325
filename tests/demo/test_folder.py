import os

import pytest
from django.core.management.base import CommandError

from seconder.demo import folder


@pytest.fixture
def home(tmp_path):
    return folder.locate(tmp_path)


def test_its_own_folder_is_emptied_without_following_links(home, tmp_path):
    os.close(folder.claim(home))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").touch()
    (home / "link").symlink_to(tmp_path / "mine")
    (home / "logs").mkdir()
    (home / "db.sqlite3").touch()
    os.close(folder.claim(home))
    assert [entry.name for entry in home.iterdir()] == [folder.MARK]
    assert (tmp_path / "mine/notes").exists()


def test_someone_elses_folder_is_left_alone(home):
    home.mkdir()
    (home / "notes").touch()
    with pytest.raises(CommandError, match="did not make"):
        folder.claim(home)
    assert [entry.name for entry in home.iterdir()] == ["notes"]


def test_a_file_in_its_place_is_left_alone(home):
    home.write_text("mine")
    with pytest.raises(CommandError, match="Cannot use"):
        folder.claim(home)
    assert home.read_text() == "mine"


def test_a_folder_in_use_is_left_alone(home):
    assert not folder.in_use(home)
    lock = folder.claim(home)
    (home / "db.sqlite3").touch()
    assert folder.in_use(home)
    with pytest.raises(CommandError, match="already running"):
        folder.claim(home)
    assert (home / "db.sqlite3").exists()
    os.close(lock)
    assert not folder.in_use(home)


def test_the_demos_folder_holds_no_second_one(home):
    os.close(folder.claim(home))
    assert folder.locate(home) == home
