"""How a ranking is worded."""

import pytest

from agent.investigator.investigation import _evidence, _headline


def ranking(text, kind="status"):
    cause = {"service": "shop", "reason": "shop is down.", "confidence": "high", "score": 1}
    cause["evidence"] = [{"kind": kind, "text": text, "line": None}]
    return {"summary": "mia recorded the cause: a typo", "thin": False, "victims": [], "causes": [cause]}


@pytest.mark.parametrize(
    ("text", "label"),
    [("It is down.", "**Likely cause"), ("mia recorded the cause: a typo", "**Recorded cause")],
)
def test_a_top_score_is_not_a_recorded_cause(text, label):
    assert _headline(ranking(text)).startswith(label)


@pytest.mark.parametrize("body", ['{"status": "down"}', '[{"ok": false}]', "<html>down</html>"])
def test_evidence_leaves_out_the_body_of_a_health_check(body):
    assert _evidence(ranking(f"It is down: HTTP 503: {body}")).endswith("- It is down: HTTP 503.")
