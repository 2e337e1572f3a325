from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from audit import exports, queries, triggers, verification
from audit.checkpoints import checkpoint_file, checkpointing, copies
from audit.models import Entry
from audit.receipts import issuing, receipt_format
from audit.recording import COMMAND_LINE
from audit.signing import envelope, keys
from core import commands

FILTERS = {"search" if name == "q" else name: name for name in queries.EntryFilter.base_filters}


class Command(commands.Command):
    help = "Verify or export the audit log; make checkpoints and receipts."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        files: dict[str, Any] = {"type": Path, "action": "append", "metavar": "FILE"}

        verify = verbs.add_parser("verify", help="Check the whole log, and name the first bad entry.")
        verify.add_argument("--checkpoints", help="Use these, not the data folder's.", **files)
        verify.add_argument("--key", help="Trust these public keys, not the data folder's.", **files)

        export = verbs.add_parser("export", help="Print entries, oldest first.")
        export.add_argument(
            "--format", choices=list(exports.FORMATS), default="jsonl", help="Default: jsonl."
        )
        for option in FILTERS:
            export.add_argument(f"--{option}", default="")

        checkpoint = verbs.add_parser(
            "checkpoint", help="Sign the end of the log now, and print the checkpoint."
        )
        checkpoint.add_argument(
            "--start-over",
            metavar="REASON",
            help="Accept a log whose checkpoints contradict it, or whose keys or checkpoints are lost.",
        )

        receipt = verbs.add_parser("receipt", help="Print a proposal's signed receipt, or check one.")
        receipt.add_argument("proposal", type=int, nargs="?")
        receipt_format.add_arguments(receipt)

        key = verbs.add_parser("keys", help="Print every public key, the newest last.")
        key.add_argument("--rotate", action="store_true", help="Replace the signing key first.")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            getattr(self, f"_{options['verb']}")(options)
        except BrokenPipeError:
            raise CommandError("The output was closed before its end.") from None
        except OSError as error:
            raise CommandError(f"{error.filename or 'Cannot write'}: {error.strerror}") from None

    def _verify(self, options: dict[str, Any]) -> None:
        for fault in triggers.faults():
            self.stderr.write(f"Warning: the trigger {fault}.")
        try:
            verdict = self._verdict(options["checkpoints"], options["key"])
        except envelope.Untrusted as damage:
            raise CommandError(f"The audit log does not verify. {damage}") from None
        self.stdout.write(f"The chain is intact: {verdict.seq:,} entries, ending in {verdict.hash}.")
        if verdict.signed is None:
            self.stdout.write("There is no checkpoint, so a rewritten chain or a cut tail would not show.")
        else:
            unsigned = verdict.seq - verdict.signed
            self.stdout.write(
                f"Signed checkpoints cover {verdict.signed:,} of them; {unsigned:,} came later."
            )

    def _verdict(self, files: list[Path] | None, key_files: list[Path] | None) -> verification.Verdict:
        if not files and not key_files:
            return checkpointing.verify_own()
        trusted = envelope.read_keys(key_files) if key_files else keys.trusted()
        signed = checkpoint_file.read(files, trusted) if files else checkpoint_file.read_own(trusted)
        verdict = verification.verify(signed)
        if verdict.signed is None:
            raise envelope.Untrusted("There is no checkpoint to check it against.")
        return verdict

    def _export(self, options: dict[str, Any]) -> None:
        given = {name: options[option] for option, name in FILTERS.items()}
        filters = queries.EntryFilter(given, Entry.objects.all())
        for piece in exports.export(filters, options["format"], actor=COMMAND_LINE):
            self.stdout.write(piece, ending="")

    def _checkpoint(self, options: dict[str, Any]) -> None:
        reason = options["start_over"]
        try:
            line = (
                checkpointing.make()
                if reason is None
                else checkpointing.start_over(reason, actor=COMMAND_LINE)
            )
        except envelope.Untrusted as damage:
            raise CommandError(f"No checkpoint is signed over a damaged log. {damage}") from None
        self.say(line.rstrip())
        for destination in copies.configured():
            destination.send()

    def _receipt(self, options: dict[str, Any]) -> None:
        if (options["proposal"] is None) == (options["verify"] is None):
            raise CommandError("Give a proposal's number to make its receipt, or --verify FILE to check one.")
        if options["verify"]:
            self.stdout.write(receipt_format.verify_file(options["verify"], options["key"]))
        else:
            self.stdout.write(issuing.issue(options["proposal"], actor=COMMAND_LINE))

    def _keys(self, options: dict[str, Any]) -> None:
        if options["rotate"]:
            keys.rotate(actor=COMMAND_LINE)
        keys.current()
        self.stdout.write("".join(map(envelope.as_pem, keys.trusted().values())))
