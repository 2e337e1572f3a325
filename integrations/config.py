"""What every section of the operator's files has in common."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Config(BaseModel):
    """A section of a file. A misspelt key is an error, so that it cannot silently do nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def _anchor(value: str, info: ValidationInfo) -> str:
    base = (info.context or {}).get("base")
    return str(base / Path(value).expanduser()) if base else value


# A path that is relative to the file it stands in: validate with `context={"base": that_folder}`.
AnchoredPath = Annotated[str, AfterValidator(_anchor)]
