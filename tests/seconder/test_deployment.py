import pytest

from tests.support.stack import Stack

pytestmark = pytest.mark.system


@pytest.mark.no_cover
def test_djangos_deployment_check_is_clean_behind_a_tls_proxy(tmp_path):
    stack = Stack(tmp_path, SECONDER_URL="https://seconder.example.com")
    checked = stack.run("check", "--deploy", "--fail-level", "WARNING")
    assert checked.returncode == 0, checked.stderr
