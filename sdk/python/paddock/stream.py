"""A stream of events that resumes by itself."""

from collections.abc import Generator
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource

from paddock.errors import Refused, Unavailable
from paddock.models import Record, Summary
from paddock.transport import Transport, failure

# The server sends a heartbeat every 15 seconds, so a longer silence is a dead connection.
SILENCE = 45


@dataclass(frozen=True)
class StreamEvent:
    """One change. Its name is action, finalized, sandbox or reset. After a reset, read history for what was missed."""

    name: str
    # Pass it as `after` to carry on from here in another process.
    id: str
    action: Record | None = None
    sandbox: Summary | None = None


def follow(transport: Transport, path: str, after: str) -> Generator[StreamEvent, None, None]:
    failures = 0
    while True:
        error: Exception = Unavailable("The stream ended.")
        headers = {"Accept": "text/event-stream"} | ({"Last-Event-ID": after} if after else {})
        try:
            with transport.http.stream("GET", path, headers=headers, timeout=SILENCE) as response:
                if not response.is_success:
                    response.read()
                    raise failure(response)
                for event in EventSource(response).iter_sse():
                    if event.event == "error":
                        raise Refused(event.json())
                    after, failures = event.id or after, 0
                    if event.event in ("action", "finalized"):
                        yield StreamEvent(event.event, after, action=event.json())
                    elif event.event == "sandbox":
                        yield StreamEvent(event.event, after, sandbox=event.json())
                    elif event.event == "reset":
                        yield StreamEvent(event.event, after)
        except httpx.RequestError as cause:
            error = Unavailable(f"The stream broke: {cause}")
        except (Refused, Unavailable) as ended:
            error = ended
        transport.pause_or_raise(error, failures)
        failures += 1
