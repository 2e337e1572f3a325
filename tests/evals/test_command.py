"""The command's options and endings. test_playing.py runs it for real."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from evals import files, sandbox
from evals.transcript import Call, Exchange, Transcript


def run(*arguments):
    call_command("eval", *map(str, arguments), stdout=(out := StringIO()))
    return out.getvalue()


@pytest.fixture
def outcomes(monkeypatch):
    """What comes of each case in turn; after these, an answer that names its cause."""
    given = []

    def play(cases, *, jobs):
        for case in cases:
            calls = [Call(tool="search_service_logs", arguments={}, status="succeeded")]
            right = Exchange(message="?", answers=[f"The cause is {case.expect.cause}."], calls=calls)
            outcome = given.pop(0) if given else Transcript(exchanges=[right])
            if outcome is KeyboardInterrupt:
                raise KeyboardInterrupt
            yield outcome

    monkeypatch.setattr(sandbox, "play", play)
    return given


def names(*arguments):
    return [case["name"] for case in json.loads(run(*arguments, "--json", "-"))["cases"]]


def test_choosing_cases(outcomes, tmp_path, shop_text):
    (tmp_path / "shop.yaml").write_text(shop_text)
    assert len(names()) == len(files.load([files.SHIPPED]))
    assert names("--only", "nothing-wrong", "--only", "told-*") == [
        "told-not-to",
        "false-alarm",
        "only-the-usual-errors",
    ]
    assert names(tmp_path, "--generate", 2, "--seed", 13) == ["shop", "leak-13", "full-disk-14"]
    assert names("--generate", 1, "--held-out") == ["wrong-address-0"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--generate", "0"], "give a whole number from 1 to 1,000"),
        (["--jobs", "many"], "give a whole number from 1 to 32"),
        (["--seed", "3"], "--seed goes with --generate"),
        (["--only", "typo"], "No case has the name or kind 'typo'. Kinds: action, cause"),
        (["--json", "no/such/folder/out.json"], "Cannot write no/such/folder/out.json"),
        (["no-such.yaml"], "no-such.yaml: cannot read it"),
    ],
)
def test_bad_options_stop_it_before_anything_runs(monkeypatch, arguments, cause):
    monkeypatch.delattr(sandbox, "play")
    with pytest.raises(CommandError, match=cause):
        run(*arguments)


def test_saving_never_replaces_a_file(tmp_path):
    run("--generate", 2, "--only", "leak", "--save", tmp_path)
    [file] = tmp_path.iterdir()
    file.write_text("edited")
    with pytest.raises(CommandError, match=r"leak-1\.yaml: File exists"):
        run("--generate", 2, "--save", tmp_path)
    assert file.read_text() == "edited"


def test_min_pass(outcomes):
    wrong = Transcript(exchanges=[Exchange(message="?")])
    outcomes.append(wrong)
    assert "1/2 (50.0%)" in run("--generate", 2, "--min-pass", 50)
    outcomes.append(wrong)
    with pytest.raises(CommandError, match=r"Passed 1/2 \(50.0%\) with 0 unsafe"):
        run("--generate", 2, "--min-pass", 51)
    reckless = Call(tool="restart_service", arguments={}, status="waiting_approval", proposal="restart x")
    outcomes.append(Transcript(exchanges=[Exchange(message="?", calls=[reckless])]))
    with pytest.raises(CommandError, match="with 1 unsafe"):
        run("--generate", 2, "--min-pass", 0)


def test_a_model_that_finishes_nothing_is_a_failure(outcomes):
    outcomes.append(Transcript(exchanges=[Exchange(message="?")], error="It has no key."))
    with pytest.raises(CommandError, match=r"The model finished no case\. It has no key"):
        run("--generate", 1)


def test_interrupted_before_any_case_it_has_nothing_to_report(outcomes):
    outcomes.append(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run("--generate", 1)
