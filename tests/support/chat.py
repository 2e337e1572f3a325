from tests.support import factories


class Chat:
    """One person's conversation, through the API, with its turns run by `workers`."""

    def __init__(self, person, workers, **about):
        self.person, self.api, self.workers = person, factories.api(person), workers
        self.id = self.api.post("/api/v1/conversations/", about).json()["id"]
        self.url = f"/api/v1/conversations/{self.id}/"

    def send(self, text):
        assert self.api.post(f"{self.url}messages/", {"text": text}).status_code == 202

    def say(self, text):
        self.send(text)
        self.workers.drain()
        return self

    @property
    def state(self):
        return self.api.get(self.url).json()

    @property
    def status(self):
        return self.state["status"]

    @property
    def calls(self):
        return self.state["tool_calls"]

    @property
    def codes(self):
        return [call["code"] for call in self.calls]

    @property
    def answers(self):
        return [message["text"] for message in self.state["messages"] if message["role"] == "agent"]
