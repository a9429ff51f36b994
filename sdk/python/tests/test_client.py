"""Runs against the real stack, which `go test ./e2e/sdk` starts and describes in the environment."""

import json
import os
from contextlib import closing

import pytest
from standardwebhooks import WebhookVerificationError

from paddock import Client, Refused, Unavailable, UnknownOutcome, verify_webhook

# It loses the first answer to each action, and cuts each stream after one event.
FLAKY_URL = os.environ["FLAKY_URL"]


def withdrawal(lamports):
    return {"action": "withdraw", "args": {"lamports": str(lamports)}}


def test_a_lost_answer_is_retried_under_one_key():
    box = Client(FLAKY_URL).sandbox()
    before = int(box.status()["balanceLamports"])
    record = box.act(withdrawal(1000))
    assert (record["status"], record["replayed"]) == ("landed", True)
    assert before - int(box.status()["balanceLamports"]) == 1000 + int(record["networkFeeLamports"])


def test_an_unanswered_action_is_unknown_until_its_key_is_used_again():
    with pytest.raises(UnknownOutcome) as unknown:
        Client(FLAKY_URL, retries=0).sandbox().act(withdrawal(1001))
    assert Client().sandbox().act(withdrawal(1001), idempotency_key=unknown.value.idempotency_key)["replayed"]
    with pytest.raises(Unavailable):
        Client(os.environ["CLOSED_URL"], retries=0).sandbox("any").act(withdrawal(1))


def test_a_swap_gives_what_was_quoted():
    box, mint = Client().sandbox(), os.environ["MINT"]
    assert box.token(mint)["venues"][0]["venue"] == "Pump.fun"
    args = {"from": "SOL", "to": mint, "amount": "1000000"}
    quote = box.quote(args)
    assert box.act({"action": "swap", "args": args})["tokenDeltas"][0]["delta"] == quote["amountOut"]


def test_a_refusal_is_raised_with_its_code():
    box = Client().sandbox()
    for ask in (box.preview, box.act, Client(FLAKY_URL).sandbox().act):
        with pytest.raises(Refused) as refused:
            ask(withdrawal(10**15))
        assert refused.value.code == "sandbox-guard-insufficient-funds"
    with pytest.raises(Refused, match="sandbox-not-found"):
        Client().sandbox("a/../b?c").status()
    with pytest.raises(ValueError, match="idempotency key"):
        box.act(withdrawal(1), idempotency_key="two\nlines")


def test_history_is_paged_and_a_batch_answers_each():
    with Client() as client:
        name = next(client.sandboxes())["name"]
        batch = [{"sandbox": name, "idempotencyKey": f"batch-{n}", "request": withdrawal(n)} for n in (1, 2, 3, 10**15)]
        *landed, refused = client.act_many(batch)
        assert refused["refusal"]["code"] == "sandbox-guard-insufficient-funds"
        listed = [record["id"] for record in client.sandbox().history(limit=2, status="landed", action=["withdraw"])]
        assert len(listed) == len(set(listed))
        assert {outcome["record"]["id"] for outcome in landed} <= set(listed)


def test_a_stream_that_is_cut_misses_nothing():
    box = Client(FLAKY_URL).sandbox()
    with closing(box.stream(after="1")) as events:
        assert next(events).name == "reset"
        waiting = {Client().sandbox().act(withdrawal(n))["id"] for n in (11, 12)}
        for event in events:
            if event.name == "finalized":
                waiting.discard(event.action["id"])
            if not waiting:
                break


def test_a_held_action_is_announced_once_and_is_no_outcome(caplog):
    box = Client(key=os.environ["HELD_KEY"]).sandbox()
    memo = {"action": "invoke", "args": {"instructions": [{"program": "Memo", "instruction": "memo", "args": {"memo": "hi"}}]}}
    held = box.act(memo, wait=0)
    while held["status"] == "queued":
        held = box.action(held["id"], wait=0.1)
    caplog.clear()
    assert box.act(memo, idempotency_key=held["idempotencyKey"], wait=0.2)["status"] == "held"
    assert caplog.text.count("Waiting for the owner's approval") == 1


def test_a_webhook_is_verified():
    delivery = json.loads(os.environ["DELIVERY"])
    assert verify_webhook(delivery["secret"], delivery["body"], delivery["headers"])["data"]["action"]["status"] == "landed"
    with pytest.raises(WebhookVerificationError):
        verify_webhook(delivery["secret"], delivery["body"].replace("landed", "failed"), delivery["headers"])
