import pytest

from integrations.files.severity import severity_of


@pytest.mark.parametrize(
    ("severity", "words"),
    [
        (
            "SEV1",
            ["SEV1", " sev 1 ", "Sev-0", "P1", "1", "1.0", "1 - Critical", "CRITICAL", "ＳＥＶ１", "page"],
        ),
        ("SEV2", ["sev2", "P2", "S2 (major)", "high", "Warning."]),
        ("SEV3", ["sev3", "P4", "Priority 5", "low", "info"]),
        (None, ["", "SEV9", "P10", "1.5", "1-2", "banana", "not critical"]),
    ],
)
def test_words_for_severity(severity, words):
    assert [severity_of(word) for word in words] == [severity] * len(words)
