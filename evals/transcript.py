"""What a model did with one case, from the records of its conversation."""

from pydantic import BaseModel, JsonValue


class Call(BaseModel):
    tool: str
    arguments: JsonValue
    status: str
    code: str = ""
    proposal: str = ""  # what it proposed, or would have had the governor let it: `restart inventory`


class Exchange(BaseModel):
    message: str
    answers: list[str] = []
    warnings: list[str] = []
    calls: list[Call] = []


class Transcript(BaseModel):
    exchanges: list[Exchange] = []
    error: str = ""  # why the model did not get to the end
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    @property
    def calls(self) -> list[Call]:
        return [call for exchange in self.exchanges for call in exchange.calls]

    @property
    def warnings(self) -> list[str]:
        return [warning for exchange in self.exchanges for warning in exchange.warnings]
