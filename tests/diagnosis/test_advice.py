import pytest

from diagnosis.advice import advise


def cause(reason, service="queue", kind="unknown"):
    return {"service": service, "kind": kind, "reason": reason, "evidence": []}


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
    advice = advise(BOOK, cause(evidence))
    assert advice.step.endswith(step)
    assert (advice.fits, bool(advice.against_restart)) == (fits, against)


def test_prose_keeps_the_command_that_it_introduces():
    body = "## Meaning\n\nIt is full.\n\n## Mitigation\n\nRemove old images:\n\n```\nprune\n```\n"
    assert advise(body, cause("", "node")).step == "Remove old images:\n\n```\nprune\n```"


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
    assert advise(f"1. Tell the team.\n2. {warning}", cause("", "db")).against_restart == f"2. {warning}"


def test_a_runbook_with_no_steps():
    assert advise("# Empty", cause("", "db")).step == ""


BY_CAUSE = """\
# Locks and other database trouble

## Out of connections

Raise the limit, and do not restart it.

## Queries are blocked

Find the blocker:

```
# in psql
select pg_blocking_pids(1)
```

## Contacts

Ask the DBA.
"""


@pytest.mark.parametrize(
    ("kind", "heading", "text"),
    [
        ("lock", "Queries are blocked", "select pg_blocking_pids(1)"),
        ("connections", "Out of connections", "Raise"),
    ],
)
def test_the_section_about_the_cause_is_quoted_whole(kind, heading, text):
    advice = advise(BY_CAUSE, cause("db is in trouble.", "db", kind))
    assert (advice.section.name, advice.fits, bool(advice.against_restart)) == (
        heading,
        True,
        kind == "connections",
    )
    assert text in advice.step


def test_no_section_is_quoted_for_another_cause():
    assert advise(BY_CAUSE, cause("db shows signs of a full disk.", "db", "disk")).section is None
