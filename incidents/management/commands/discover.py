import re
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from core import commands
from core.errors import Refusal
from core.text import quote
from incidents.discovery import prometheus
from incidents.discovery.draft import Draft
from integrations.errors import IntegrationError
from integrations.kubernetes.config import NAME
from masking import mask_secrets

SOURCE_OF = {
    "namespace": "kubernetes",
    "kubeconfig": "kubernetes",
    "context": "kubernetes",
    "label": "prometheus",
}


class Command(commands.Command):
    help = "Print a draft services file, from Kubernetes or Prometheus. Changes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", choices=["kubernetes", "prometheus"])
        parser.add_argument(
            "-n", "--namespace", action="append", help="May be repeated. Default: all but Kubernetes' own."
        )
        parser.add_argument("--kubeconfig", type=Path, help="Default: as for a restart.")
        parser.add_argument("--context", help="Default: the kubeconfig's current one.")
        parser.add_argument("--label", help="The Prometheus label that names a service, such as `job`.")

    def prepare(self) -> None:
        """It needs no database."""

    def handle(self, *args: Any, **options: Any) -> None:
        for name, source in SOURCE_OF.items():
            if options[name] and options["source"] != source:
                raise Refusal("invalid", f"--{name} is for discovering from {source}.")
        try:
            draft = _kubernetes(options) if options["source"] == "kubernetes" else _prometheus(options)
        except IntegrationError as error:
            raise Refusal("invalid", mask_secrets(str(error))) from None
        self.stdout.write(draft.text())
        for note in dict.fromkeys(draft.notes):
            self.stderr.write(mask_secrets(note), style_func=str)


def _kubernetes(options: dict[str, Any]) -> Draft:
    from incidents.discovery import kubernetes  # loads lightkube, which is slow

    namespaces, kubeconfig = options["namespace"] or [], options["kubeconfig"]
    if wrong := [name for name in namespaces if not re.fullmatch(NAME, name)]:
        raise Refusal("invalid", f"--namespace: {quote(wrong[0])} is not a namespace's name.")
    # Absolute, since the draft may be saved anywhere.
    return kubernetes.discover(
        namespaces, kubeconfig and str(Path(kubeconfig).absolute()), options["context"]
    )


def _prometheus(options: dict[str, Any]) -> Draft:
    label = options["label"] or ""
    if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", label):
        raise Refusal("invalid", f"--label: {quote(label)} is not a label's name.")
    return prometheus.discover(label)
