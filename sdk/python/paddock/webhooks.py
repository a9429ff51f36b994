"""Checks that a delivery comes from Paddock."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict, cast

from standardwebhooks import Webhook

from paddock.models import Record


class WebhookData(TypedDict):
    sandboxId: str
    sandboxName: str
    walletAddress: str
    action: NotRequired[Record]
    reason: NotRequired[str]


class WebhookEvent(TypedDict):
    type: str
    timestamp: str
    data: WebhookData


def verify_webhook(secret: str, body: bytes | str, headers: Mapping[str, str]) -> WebhookEvent:
    """Gives the event in an unparsed body.

    It raises standardwebhooks.WebhookVerificationError if the signature is wrong, or more than five minutes old.
    """
    return cast(WebhookEvent, Webhook(secret).verify(body, dict(headers)))
