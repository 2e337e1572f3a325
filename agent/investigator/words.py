"""The words that requests are made of. Any other, where a name should stand, is taken for a name."""

import re

KEYWORDS = re.findall(
    r"\w+",
    """investigate diagnose troubleshoot status health healthy incident incidents runbook runbooks playbook
    changes changed deploys deployed deployment errors warnings broken restart restarting resolve metrics
    services depends dependencies affect impact oncall notes""",
)
ORDINARY = frozenset(KEYWORDS) | frozenset(
    re.findall(
        r"[\w-]+",
        """a about active affected again alert alerts all an and any anybody anyone anything are as at back bad be
        been before being can cause causing change check close closed could current currently day days degraded
        deploy detail details did do does doing down duty each else error everything exactly failing failure
        failures far few fine fire first fix for from further going gone happened happening has have he help her
        here him his hour hours how i if in into is issue issues it its just last lately latest line lines log
        logs look me minute minutes moment more morning most much my new newest next night no not note now of ok
        okay old on once one open or other our out outage over past please pod pods problem problems prod
        production quickly really recent recently resolved restarted right running safe same search service sev1
        sev2 sev3 she shift should show slow so some someone something state still stuff system systems team tell
        than thanks that the their them then there these they thing things this those time to today tomorrow
        tonight too unhealthy unresolved up us warning was we week weekend well were what when where which who
        whole why will with work worked working worst would wrong yesterday yet you your""",
    )
)
