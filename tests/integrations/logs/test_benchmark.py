import pytest

from benchmarks import log_patterns
from tests.integrations.logs.samples import line, numbered


@pytest.mark.no_cover
def test_a_group_counts_only_if_it_is_exact():
    assert log_patterns.grouping_accuracy("aabbcd", "xxyyyz") == 3 / 6


def test_the_last_line_ends_with_the_mean(write, tmp_path, monkeypatch, capsys):
    write([*numbered(0, 2), line(2, "cache warm"), line(3, "cache cold")], "Shop/Shop.log")
    write(["EventId", "E1", "E1", "E2", "E2"], "Shop/Shop.log_structured.csv")
    monkeypatch.setattr("sys.argv", ["log_patterns", str(tmp_path)])
    log_patterns.main()
    assert capsys.readouterr().out.endswith(" 0.500\n")


def test_a_folder_with_no_logs_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["log_patterns", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        log_patterns.main()
