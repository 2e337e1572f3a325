from accounts.management.base import ReplacedCommand


class Command(ReplacedCommand):
    help = "Use `seconder password NAME`, which is recorded in the audit log."
