import pytest

from approvals.models import Proposal
from core.errors import Conflict
from tests.support import factories
from tests.support.http import Reply
from tests.support.target import propose_restart, sign


@pytest.fixture
def script(db, tmp_path):
    path = tmp_path / "restart.sh"
    path.write_text("touch old\n")
    factories.service(restart={"command": ["sh", "restart.sh"], "cwd": str(tmp_path)})
    return path


def test_a_script_edited_before_signing_cannot_be_signed(script, engineer, approver):
    proposal = propose_restart(engineer)
    script.write_text("touch new\n")
    with pytest.raises(Conflict, match="A script or file that its restart command names has changed"):
        sign(approver, proposal)


def test_a_script_edited_after_signing_is_not_run(script, engineer, approver, workers, tmp_path):
    sign(approver, propose_restart(engineer))
    script.write_text("touch new\n")
    workers.drain()
    assert (Proposal.objects.get().status, list(tmp_path.iterdir())) == ("stale", [script])


def test_a_proposal_stored_without_fingerprints_still_runs(script, engineer, approver, workers, tmp_path):
    proposal = propose_restart(engineer)
    del proposal.facts["code"], proposal.facts["scripts"]
    proposal.digest = proposal.content_digest()
    proposal.save()
    sign(approver, proposal)
    workers.drain()
    assert (tmp_path / "old").exists()


def test_a_gateway_time_out_is_unknown_and_holds_the_service(server, engineer, approver, workers):
    factories.service(restart={"http": server.on("/restart", Reply(504))})
    sign(approver, propose_restart(engineer))
    workers.drain()
    proposal = Proposal.objects.get()
    assert (proposal.status, proposal.execution.acted) == ("unknown", True)
    with pytest.raises(Conflict, match="an approver must settle it first"):
        propose_restart(engineer)
