// Runs against the real stack, which `go test ./e2e/sdk` starts and describes in the environment.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Refused, Unavailable, UnknownOutcome, verifyWebhook } from "paddock-client";

// It loses the first answer to each action, and cuts each stream after one event.
const url = process.env.FLAKY_URL;
const box = await new Client().sandbox();
const flaky = await new Client({ url }).sandbox();
const withdrawal = (lamports) => ({ action: "withdraw", args: { lamports: String(lamports) } });
const refusedWith = (code) => (error) => error instanceof Refused && error.code === code;

test("a lost answer is retried under one key", async () => {
  const before = Number((await box.status()).balanceLamports);
  const record = await flaky.act(withdrawal(1000));
  assert.deepEqual([record.status, record.replayed], ["landed", true]);
  assert.equal(before - Number((await box.status()).balanceLamports), 1000 + Number(record.networkFeeLamports));
});

test("an unanswered action is unknown until its key is used again", async () => {
  const once = await new Client({ url, retries: 0 }).sandbox();
  const unknown = await once.act(withdrawal(1001), { idempotencyKey: "clé-€" }).catch((error) => error);
  assert.ok(unknown instanceof UnknownOutcome);
  const record = await box.act(withdrawal(1001), { idempotencyKey: unknown.idempotencyKey });
  assert.deepEqual([record.replayed, record.idempotencyKey], [true, "clé-€"]);
  const closed = await new Client({ url: process.env.CLOSED_URL, retries: 0 }).sandbox("any");
  await assert.rejects(closed.act(withdrawal(1)), Unavailable);
});

test("a swap gives what was quoted", async () => {
  const args = { from: "SOL", to: process.env.MINT, amount: "1000000" };
  assert.equal((await box.token(args.to)).venues[0].venue, "Pump.fun");
  const quote = await box.quote(args);
  assert.equal((await box.act({ action: "swap", args })).tokenDeltas[0].delta, quote.amountOut);
});

test("a refusal is thrown with its code", async () => {
  const tooMuch = withdrawal(1e15);
  for (const ask of [() => box.preview(tooMuch), () => box.act(tooMuch), () => flaky.act(tooMuch)]) {
    await assert.rejects(ask, refusedWith("sandbox-guard-insufficient-funds"));
  }
  await assert.rejects((await new Client().sandbox("a/../b?c")).status(), refusedWith("sandbox-not-found"));
  await assert.rejects(box.act(withdrawal(1), { idempotencyKey: "two\nlines" }), /idempotency key/);
});

test("history is paged, and a batch answers each", async () => {
  const { name } = (await new Client().sandboxes().next()).value;
  const outcomes = await new Client().actMany([1, 2, 3, 1e15].map((n) => ({ sandbox: name, idempotencyKey: `batch-${n}`, request: withdrawal(n) })));
  assert.equal(outcomes.pop().refusal.code, "sandbox-guard-insufficient-funds");
  const listed = [];
  for await (const { id } of box.history({ limit: 2, status: "landed", action: ["withdraw"] })) listed.push(id);
  assert.equal(new Set(listed).size, listed.length);
  assert.ok(outcomes.every(({ record }) => listed.includes(record.id)));
});

test("a stream that is cut misses nothing", async () => {
  const events = flaky.stream({ after: "1" });
  assert.equal((await events.next()).value.name, "reset");
  const waiting = new Set([(await box.act(withdrawal(11))).id, (await box.act(withdrawal(12))).id]);
  for await (const event of events) {
    if (event.name === "finalized") waiting.delete(event.action.id);
    if (waiting.size === 0) break;
  }
  assert.equal(waiting.size, 0);
});

test("a held action is announced once, and is no outcome", async () => {
  const careful = await new Client({ key: process.env.HELD_KEY }).sandbox();
  const memo = { action: "invoke", args: { instructions: [{ program: "Memo", instruction: "memo", args: { memo: "hi" } }] } };
  let held = await careful.act(memo, { waitSeconds: 0 });
  while (held.status === "queued") held = await careful.action(held.id, 0.1);
  const told = [];
  const record = await careful.act(memo, { idempotencyKey: held.idempotencyKey, waitSeconds: 0.2, onHeld: ({ id }) => told.push(id) });
  assert.deepEqual([record.status, told], ["held", [held.id]]);
});

test("a webhook is verified", () => {
  const { secret, body, headers } = JSON.parse(process.env.DELIVERY);
  assert.equal(verifyWebhook(secret, body, new Headers(headers)).data.action.status, "landed");
  assert.throws(() => verifyWebhook(secret, body.replace("landed", "failed"), headers), /signature/i);
});
