"""What a call can raise."""

from paddock.models import Refusal


class Refused(Exception):
    """Paddock said no. Nothing was signed."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(f"{refusal['code']}: {refusal['error']} {refusal['hint']}")
        self.refusal = refusal
        self.code = refusal["code"]
        self.hint = refusal["hint"]


class Unavailable(Exception):
    """The API gave no answer. Trying later may work."""


class UnknownOutcome(Exception):
    """An action may or may not have run. Send it again under this key to find out; under a new one it could run twice."""

    def __init__(self, idempotency_key: str) -> None:
        super().__init__(f"The outcome is unknown, so retry under the idempotency key {idempotency_key}.")
        self.idempotency_key = idempotency_key
