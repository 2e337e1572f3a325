import pytest

from agent.investigator.steps import advise

BOOK = """\
# Queue trouble

- Owned by the platform team

## Steps

1. Read the latest errors.
2. Tell the team.
3. If the log says `lease lost`, restart the queue.
4. If the replica is lagging behind, do not restart the queue:

   ```
   queue promote
   ```
5. Do not restart the mailer.
"""


@pytest.mark.parametrize(
    ("evidence", "step", "fits", "against"),
    [
        ("ERROR Lease lost", "If the log says `lease lost`, restart the queue.", True, False),
        ("replica lagging by 90 s", "queue:\n\n```\nqueue promote\n```", True, True),
        ("something else", "Tell the team.", False, False),
    ],
)
def test_the_step_that_fits_the_evidence(evidence, step, fits, against):
    advice = advise(BOOK, evidence, "queue")
    assert advice.step.endswith(step)
    assert (advice.fits, bool(advice.against_restart)) == (fits, against)


def test_prose_keeps_the_command_that_it_introduces():
    body = "## Meaning\n\nIt is full.\n\n## Mitigation\n\nRemove old images:\n\n```\nprune\n```\n"
    assert advise(body, "", "node").step == "Remove old images:\n\n```\nprune\n```"


@pytest.mark.parametrize(
    "warning",
    [
        "Do NOT restart.",
        "Don't restart it: jobs are lost.",
        "Restarting will not help.",
        "Avoid restarting db",
    ],
)
def test_a_warning_that_always_holds(warning):
    assert advise(f"1. Tell the team.\n2. {warning}", "", "db").against_restart == f"2. {warning}"


def test_a_runbook_with_no_steps():
    assert advise("# Empty", "", "db").step == ""
