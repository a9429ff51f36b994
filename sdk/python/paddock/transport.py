"""Requests, and when it is safe to repeat one."""

import random
import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx

from paddock.errors import Refused, Unavailable

Query = Mapping[str, str | int | bool | list[str] | None]

# A refusal that asks for a longer pause goes to the caller.
LONGEST_PAUSE = 10
# One try may take this long, on top of the time for which the server was asked to wait.
ANSWER_TIMEOUT = 60


def failure(response: httpx.Response) -> Exception:
    """Gives the error for an answer that is not a success."""
    try:
        return Refused(response.json())
    except (ValueError, KeyError, TypeError):
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            return Unavailable(f"The API did not answer: HTTP {response.status_code}.")
        return ValueError(f"HTTP {response.status_code} is not an answer of Paddock's. Check the API's URL.")


def leaves_doubt(error: Exception) -> bool:
    """Whether the server may have carried a request out without saying so."""
    if isinstance(error, Refused):
        return error.code == "sandbox-api-unavailable"
    return not isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)


class Transport:
    """Sends requests. Every one that this client makes is safe to repeat."""

    def __init__(self, url: str, key: str, retries: int) -> None:
        self.http = httpx.Client(base_url=url.strip(), headers={"Authorization": f"Bearer {key.strip()}"})
        self.retries = retries

    def pause_or_raise(self, error: Exception, failures: int) -> None:
        """Waits before the next try, or raises the error if there is to be none."""
        refusal = error.refusal if isinstance(error, Refused) else None
        asked = refusal.get("retryAfterSeconds", 0) if refusal else 0
        may_pass = refusal["retryable"] and refusal.get("retryWith") != "newKey" if refusal else isinstance(error, Unavailable)
        if not may_pass or asked > LONGEST_PAUSE or failures >= self.retries:
            raise error
        time.sleep(asked + min(0.1 * 2**failures, LONGEST_PAUSE) * random.uniform(1, 1.5))

    def request(
        self,
        path: str,
        query: Query | None = None,
        *,
        body: object = None,
        key: str | None = None,
        wait: float | None = None,
        on_doubt: Callable[[], None] = lambda: None,
    ) -> Any:
        """Sends a GET, or a POST if there is a body, and gives the answer's JSON."""
        params = {name: value for name, value in (query or {}).items() if value is not None}
        if wait is not None:
            params["wait"] = f"{wait:.3f}s"
        request = self.http.build_request(
            "GET" if body is None else "POST",
            path,
            params=params,
            json=body,
            headers=None if key is None else {b"Idempotency-Key": key.encode()},
            timeout=(wait or 0) + ANSWER_TIMEOUT,
        )
        failures = 0
        while True:
            try:
                return self._send(request)
            except (Refused, Unavailable, ValueError) as error:
                if leaves_doubt(error):
                    on_doubt()
                self.pause_or_raise(error, failures)
                failures += 1

    def _send(self, request: httpx.Request) -> Any:
        try:
            response = self.http.send(request)
        except httpx.RequestError as cause:
            raise Unavailable(f"The API did not answer: {cause}") from cause
        if not response.is_success:
            raise failure(response)
        return response.json()
