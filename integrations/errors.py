class IntegrationError(Exception):
    """A failure whose message was written for people and may be shown to them and to the model.

    `retryable` says that the same request may well work a moment later.
    """

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
