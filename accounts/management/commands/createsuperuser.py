from accounts.management.base import ReplacedCommand


class Command(ReplacedCommand):
    help = "Use `seconder adduser NAME --role admin`, which is recorded in the audit log."
