"""The `arguments:` of a tool that is defined in YAML: a small part of JSON Schema, made into a model."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, JsonValue, TypeAdapter, create_model, model_validator

from agent.tools.functions import model_field
from integrations.config import Config

TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
ArgumentName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Parameter(Config):
    type: Literal["string", "integer", "number", "boolean", "array"] = "string"
    description: str | None = None
    default: JsonValue = None
    required: bool = True  # unless it has a default
    enum: list[str | int] | None = Field(None, min_length=1)
    pattern: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    max_length: int | None = Field(None, alias="maxLength", ge=1)
    items: "Parameter | None" = None

    @model_validator(mode="before")
    @classmethod
    def _bare_type(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data or {}

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        goes_with = {
            "pattern": ["string"],
            "minimum": ["integer", "number"],
            "maximum": ["integer", "number"],
            "max_length": ["string", "array"],
            "items": ["array"],
        }
        for name, types in goes_with.items():
            if getattr(self, name) is not None and self.type not in types:
                raise ValueError(f"`{name}` does not go with the type {self.type}")
        if self.default is not None:
            TypeAdapter(self.annotation()).validate_python(self.default)
        return self

    def annotation(self) -> Any:
        kind: Any = TYPES.get(self.type)
        if self.enum:
            kind = Literal[tuple(self.enum)]
        elif self.type == "array":
            kind = list[(self.items or Parameter()).annotation()]  # type: ignore[misc]
        limits: dict[str, Any] = {"allow_inf_nan": False} if kind is float else {}
        limits |= {"pattern": self.pattern, "ge": self.minimum, "le": self.maximum}
        return Annotated[kind, Field(max_length=self.max_length, **limits)]

    def field(self) -> tuple[Any, Any]:
        if self.default is not None:
            return self.annotation(), Field(self.default, description=self.description)
        if self.required:
            return self.annotation(), Field(description=self.description)
        return self.annotation() | None, Field(None, description=self.description)


def model_of(
    name: str, parameters: dict[str, Parameter], check: Callable[[dict[str, Any]], object]
) -> type[BaseModel]:
    """`check` sees the values together, and raises ValueError for those that cannot be sent safely."""

    def checked(args: BaseModel) -> BaseModel:
        check(args.model_dump(mode="json", by_alias=True))
        return args

    fields: dict[str, Any] = {}
    for key, parameter in parameters.items():
        fields |= model_field(key, *parameter.field())
    validators: dict[str, Any] = {"checked": model_validator(mode="after")(checked)}
    return create_model(name, __validators__=validators, **fields)
