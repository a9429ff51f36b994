"""An agent's client for Paddock. Answers are the API's JSON, typed in paddock.models."""

from paddock.client import Client, Sandbox
from paddock.errors import Refused, Unavailable, UnknownOutcome
from paddock.stream import StreamEvent
from paddock.webhooks import WebhookEvent, verify_webhook

__all__ = ["Client", "Refused", "Sandbox", "StreamEvent", "Unavailable", "UnknownOutcome", "WebhookEvent", "verify_webhook"]
