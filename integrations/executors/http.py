"""One HTTP request."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from integrations import http, variables
from integrations.executors.outcome import Outcome

# A gateway passed the request on and got no usable answer. 520 and 524 are Cloudflare's words for the same.
NO_ANSWER_UPSTREAM = (502, 504, 520, 524)


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]  # `${NAME}` is filled in, and hidden in the answer
    json: str | None = None
    literal_headers: Mapping[str, str] = field(default_factory=dict)

    def check(self) -> str:
        variables.fill(self.headers)
        return f"The request is complete. {http.origin(self.url)} was not called."

    def run(self, timeout_s: float, max_output: int) -> Outcome:
        headers = {"content-type": "application/json"} if self.json else {}
        headers |= {name.lower(): value for name, value in variables.fill(self.headers).items()}
        headers |= self.literal_headers
        deadline = time.monotonic() + timeout_s
        try:
            response = http.request(
                self.method,
                self.url,
                timeout_s=timeout_s,
                headers=headers,
                content=self.json,
                max_body=max_output,
            )
        except http.NoAnswer as error:
            return Outcome("unknown", str(error), timed_out=time.monotonic() >= deadline, retryable=True)
        redirect = ": a redirect, which is never followed" if 300 <= response.status < 400 else ""
        return Outcome(
            "done" if response.ok else "unknown" if response.status in NO_ANSWER_UPSTREAM else "failed",
            f"{http.origin(self.url)} answered HTTP {response.status}{redirect}.",
            variables.hide(response.text, self.headers),
            cut=response.cut,
            retryable=response.retryable,
        )
