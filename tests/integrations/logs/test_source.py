import pytest
from pydantic import ValidationError

from integrations.logs import LogSource


@pytest.mark.parametrize(
    "section", [{"files": ["/a/*.log"], "timezone": "Asia/Tokyo"}, {"loki": '{app="x"}'}]
)
def test_round_trips(section):
    assert LogSource(**section).model_dump(mode="json", exclude_defaults=True) == section


def test_one_path_needs_no_list_and_is_anchored(tmp_path):
    source = LogSource.model_validate({"files": "logs/*"}, context={"base": tmp_path})
    assert source.files == [f"{tmp_path}/logs/*"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({}, "exactly one"),
        ({"files": ["a"], "loki": '{a="b"}'}, "exactly one"),
        ({"loki": "inventory"}, "stream selector"),
        ({"loki": "{}"}, "stream selector"),
        ({"files": ["a"], "timezone": "Mars/Olympus"}, "time zone"),
        ({"files": ["a"], "timezone": "../x"}, "time zone"),
    ],
)
def test_a_mistake_is_explained(section, message):
    with pytest.raises(ValidationError, match=message):
        LogSource(**section)
