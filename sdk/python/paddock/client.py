"""An agent's side of the API."""

import logging
import os
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Self, TypedDict, Unpack, cast
from urllib.parse import quote

from paddock import models
from paddock.errors import Refused, Unavailable, UnknownOutcome
from paddock.stream import StreamEvent, follow
from paddock.transport import Query, Transport

# One request waits at most this long, which proxies allow.
LONGEST_WAIT = 30
LONGEST_KEY = 128


class HistoryFilters(TypedDict, total=False):
    status: str
    action: list[str]
    byOwner: bool
    agent: str
    program: str
    mint: str
    since: str
    until: str
    limit: int
    includeRaw: bool


def is_done(record: models.Record) -> bool:
    """Whether the status is final and, for a landing, its transaction has been read."""
    if record["status"] in ("landed", "failed"):
        return record.get("networkFeeLamports") is not None
    return record["status"] in ("rejected", "expired")


def log_hold(record: models.Record) -> None:
    logging.getLogger("paddock").warning("Action %s is held. %s", record["id"], " ".join(record.get("warnings") or []))


def segment(name: str) -> str:
    """Keeps a name within its own part of a path. No name or id is made of dots alone."""
    if not name.strip(". "):
        raise ValueError(f"{name!r} is neither a name nor an id.")
    return quote(name, safe="")


def checked_key(key: str | None) -> str:
    if key is None:
        return str(uuid.uuid4())
    if not 0 < len(key) <= LONGEST_KEY or key != key.strip() or not key.isprintable():
        raise ValueError(f"An idempotency key has 1 to {LONGEST_KEY} printable characters, with no space at either end.")
    return key


def items(transport: Transport, path: str, query: Query) -> Iterator[Any]:
    cursor = None
    while True:
        page = transport.request(path, {**query, "cursor": cursor})
        yield from page["items"]
        if not (cursor := page["nextCursor"]):
            return


class Client:
    """Holds an agent's key. The URL and key default to A4_API_URL and A4_API_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None, *, retries: int = 5) -> None:
        key = key or os.environ.get("A4_API_KEY")
        if not key:
            raise ValueError("Give an agent's key, or set A4_API_KEY.")
        self._transport = Transport(url or os.environ.get("A4_API_URL") or "http://127.0.0.1:8080", key, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.http.close()

    def sandboxes(self) -> Iterator[models.Summary]:
        """Lists the sandboxes that the agent is granted."""
        return items(self._transport, "/v1/sandboxes", {})

    def sandbox(self, name: str | None = None) -> "Sandbox":
        """Gives the sandbox of that name or id, else that of A4_SANDBOX, else the only one granted."""
        name = name or os.environ.get("A4_SANDBOX")
        if not name:
            granted = self._transport.request("/v1/sandboxes", {"limit": 2})["items"]
            if len(granted) != 1:
                raise ValueError("Name a sandbox: several are granted." if granted else "No sandbox is granted to this agent.")
            name = granted[0]["id"]
        return Sandbox(self._transport, name)

    def act_many(self, actions: Sequence[models.BatchedAction], *, wait: float = LONGEST_WAIT) -> list[models.BatchOutcome]:
        """Sends up to 100 actions, each under its own key, and gives each one's record or refusal. It is safe to repeat."""
        return cast(list[models.BatchOutcome], self._transport.request("/v1/actions", body={"actions": actions}, wait=wait)["outcomes"])


class Sandbox:
    """One wallet, as its agent sees it."""

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport = transport
        self._path = f"/v1/sandboxes/{segment(name)}"

    def status(self) -> models.Detail:
        return cast(models.Detail, self._transport.request(self._path))

    def rules(self, detail: str | None = None) -> models.RulesGuide:
        return cast(models.RulesGuide, self._transport.request(f"{self._path}/rules", {"detail": detail}))

    def holdings(self) -> models.Holdings:
        return cast(models.Holdings, self._transport.request(f"{self._path}/holdings"))

    def account(self, address: str) -> models.AccountView:
        return cast(models.AccountView, self._transport.request(f"{self._path}/accounts/{segment(address)}"))

    def derive(self, request: models.DeriveRequest) -> models.Derived:
        return cast(models.Derived, self._transport.request(f"{self._path}/derive", body=request))

    def quote(self, swap: models.SwapArgs) -> models.Quote:
        """Says what the swap action would give now for the same arguments."""
        return cast(models.Quote, self._transport.request(f"{self._path}/quotes", body=swap))

    def token(self, mint: str) -> models.Token:
        return cast(models.Token, self._transport.request(f"{self._path}/tokens/{segment(mint)}"))

    def history(self, **filters: Unpack[HistoryFilters]) -> Iterator[models.Record]:
        """Goes through the records, newest first, reading a page of `limit` at a time."""
        return items(self._transport, f"{self._path}/actions", cast(Query, filters))

    def stream(self, after: str = "") -> Generator[StreamEvent, None, None]:
        """Follows the sandbox from an event's id, or else from when the first event is asked for."""
        return follow(self._transport, f"{self._path}/stream", after)

    def preview(self, action: models.TypedAction) -> models.Preview:
        """Says what an action would do, or raises the refusal that it would get."""
        return cast(models.Preview, self._transport.request(f"{self._path}/previews", body=action))

    def action(self, action_id: str, *, wait: float = 0) -> models.Record:
        return cast(models.Record, self._transport.request(f"{self._path}/actions/{segment(action_id)}", wait=wait))

    def act(
        self,
        action: models.TypedAction,
        *,
        idempotency_key: str | None = None,
        wait: float | None = None,
        on_held: Callable[[models.Record], None] = log_hold,
    ) -> models.Record:
        """Runs an action once, however often its request is repeated, and waits until it is done or `wait` seconds have passed.

        A refusal is raised. An action that failed on chain or expired is a record with that status.
        If the action is held for the owner's approval, which can take an hour, `on_held` is called once and the wait goes on.
        """
        key = checked_key(idempotency_key)
        deadline = time.monotonic() + (float("inf") if wait is None else wait)

        def time_left() -> float:
            return max(0, min(LONGEST_WAIT, deadline - time.monotonic()))

        record = self._submit(action, key, time_left())
        told = False
        while True:
            if record["status"] == "held" and not told:
                told = True
                on_held(record)
            if is_done(record) or time_left() <= 0:
                break
            try:
                record = self.action(record["id"], wait=time_left())
            except (Refused, Unavailable, ValueError) as error:
                raise UnknownOutcome(key) from error
        if "refusal" in record:
            raise Refused(record["refusal"])
        return record

    def _submit(self, action: models.TypedAction, key: str, wait: float) -> models.Record:
        doubts: list[None] = []
        try:
            path = f"{self._path}/actions"
            return cast(models.Record, self._transport.request(path, body=action, key=key, wait=wait, on_doubt=lambda: doubts.append(None)))
        except (Refused, Unavailable, ValueError) as error:
            # Once a try has gone unanswered, only a refusal that is recorded under the key says what became of it.
            recorded = isinstance(error, Refused) and "actionId" in error.refusal and error.refusal.get("retryWith") != "sameKey"
            if doubts and not recorded:
                raise UnknownOutcome(key) from error
            raise
