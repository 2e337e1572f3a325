import pytest

from core.errors import Refusal
from evals import files, generator
from evals.case import Case


def refusal(*paths):
    with pytest.raises(Refusal) as raised:
        files.load(paths)
    return raised.value.detail


def test_the_shipped_cases_are_many_and_varied():
    cases = files.load([files.SHIPPED])
    assert len(cases) >= 30
    assert len({case.kind for case in cases}) >= 6


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("messages:", "mesages:", 30, "mesages: unknown key."),
        ("messages: Investigate INC-002", "messages:", 30, "messages: "),
        ("status: down", "status: broken", 11, "services.status: Input should be 'operational'"),
        ("[stock]", "[stok]", 9, "services.depends_on: 'stok' is not among this case's: web, stock, mail."),
        ("name: mail", "name: web", 20, "services: web is already taken."),
        ("runbook: down", "runbook: up", 14, "services.runbook: 'up' is not among this case's: down."),
        ("-11m FATAL", "11m FATAL", 19, "services.logs: '11m' is not a time before now, such as -90s"),
        (
            "-11m FATAL",
            "-11m LOUD",
            19,
            "services.logs: '-11m LOUD out of memory' is not `TIME LEVEL message`",
        ),
        ("-1h..-12m", "-12m..-1h", 18, "give the earlier time first"),
        ("x5", "x999999", 18, "over the limit of 100,000 records"),
        ("x30 ERROR", "ERROR", 6, "is not a time before now"),
        ("logs: -10m..now x30 ERROR orders answered 500", "logs: {files: [app.log]}", 6, "write `logs: |`"),
        ("can_restart: false", "restart: {command: [reboot]}", 21, "services.restart: unknown key."),
        ("can_restart: false", "log_format: xml", 21, "'xml' is not one of plain, json"),
        ("-30m: 100", "noon: 100", 16, "services.metrics.memory.noon: 'noon' is not a time"),
        ("at: -3h", "at: -9999d", 27, "further back than the limit of 3650 days"),
        ("resolved: -1d", "resolved: -3d", 24, "incidents.resolved: this is before `opened`."),
        ("id: INC-002", "id: OPS-2", 25, "incidents.id: 'OPS-2' is not an id such as INC-001."),
        ("id: INC-002", "id: inc-1", 25, "incidents: INC-001 is already taken."),
        ("name: shop", "name: ../shop", 1, "name: '../shop' must be up to 100 letters"),
        ("cause: stock", "cause: stok", 32, "expect.cause: 'stok' is not among"),
        (
            "cause: stock",
            "proposes: reboot stock",
            32,
            "'reboot stock' is not among this case's: restart web",
        ),
        ("cause: stock", "says: a||b", 32, "expect.says: 'a||b' has an empty choice."),
        ("[get_incident,", "[get_incdent,", 33, "expect.tools: 'get_incdent' is not one of "),
        ("  - name: orders", "\t- name: orders", 7, "Indent with spaces, not tabs."),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, shop_text, old, new, line, cause):
    (file := tmp_path / "case.yaml").write_text(shop_text.replace(old, new))
    assert refusal(file).startswith(f"{file}, line {line}: ")
    assert cause in refusal(file)


def test_what_holds_no_case(tmp_path, shop_text):
    assert "found no cases" in refusal(tmp_path)
    assert "cannot read it" in refusal(tmp_path / "absent.yaml")
    (tmp_path / "a.yaml").write_text("# nothing yet\n")
    (tmp_path / "b.yaml").write_text("- name: a\n")
    (tmp_path / "c.yaml").write_text(f"{shop_text}---\n{shop_text}")
    empty, listed, twice = refusal(tmp_path).splitlines()
    assert "there is no case in it" in empty
    assert "a case is a mapping" in listed
    assert "line 35: the name shop is already used" in twice


def test_a_folder_is_read_at_any_depth_and_a_file_once(tmp_path, shop_text):
    for folder in ("team", ".git"):
        (tmp_path / folder).mkdir()
        text = f"x-note: for anchors\n{shop_text}".replace('"1.10"', "1.10").replace("name: web", "name: Web")
        (tmp_path / folder / "shop.YML").write_text(text.replace("\n", "\r\n"), encoding="utf-16")
    [case] = files.load([tmp_path, tmp_path / "team" / "shop.YML"])
    assert (case.changes[0].version, case.names[0]) == ("1.10", "web")
    assert case.services[2].logs[-1] == (-660, "FATAL", "out of memory")


def test_a_saved_fault_reads_back_the_same(tmp_path):
    document = generator.generate(0)
    files.save(document, tmp_path)
    assert files.load([tmp_path]) == [Case.model_validate(document)]
