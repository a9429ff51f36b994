// Calls every tool through the official TypeScript client, which checks each result against its output schema.
// Usage: node agent.mjs MINT, with A4_API_URL and A4_API_KEY set. With A4_BINARY it uses stdio, and otherwise HTTP.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const mint = process.argv[2];
const { A4_API_URL, A4_API_KEY, A4_BINARY } = process.env;
const client = new Client({ name: "test", version: "1" });
await client.connect(
  A4_BINARY
    ? new StdioClientTransport({ command: A4_BINARY, args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL("/mcp", A4_API_URL), {
        requestInit: { headers: { Authorization: `Bearer ${A4_API_KEY}` } },
      }),
);
const { tools } = await client.listTools();
const uncalled = new Set(tools.map((tool) => tool.name));

async function call(name, args = {}, isError = false) {
  uncalled.delete(name);
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError ?? false, isError, `${name}: ${result.content[0].text}`);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

// The actions are the examples in the tool's own description.
const [buy, sell, withdraw] = tools
  .find((tool) => tool.name === "sandbox_invoke")
  .description.match(/\{"action".*"<new>"\}/g)
  .map((text, i) => JSON.parse(text.replace("<mint>", mint).replace("<new>", `example-${i}`)));

const { items } = await call("sandbox_list");
await call("sandbox_select", { sandbox: items[0].name });
assert.equal((await call("sandbox_rules")).programs[0].name, "Pump.fun");
assert.equal((await call("sandbox_token", { mint })).venues[0].venue, "Pump.fun");
assert.equal((await call("sandbox_quote", buy.args)).amountIn, buy.args.amount);
assert.equal((await call("sandbox_preview", buy)).pass, true);
const bought = await call("sandbox_invoke", buy);
assert.equal(bought.status, "landed");
assert.equal((await call("sandbox_invoke", buy)).replayed, true);
assert.equal((await call("sandbox_action", { idempotencyKey: buy.idempotencyKey, includeRaw: true })).id, bought.id);
assert.equal((await call("sandbox_holdings")).tokens[0].amount, bought.tokenDeltas[0].delta);

const { limits } = await call("sandbox_status");
buy.args.amount = limits.find((limit) => limit.program).cap;
const refusal = await call("sandbox_invoke", { ...buy, idempotencyKey: "too-much" }, true);
assert.deepEqual([refusal.code, refusal.rule, refusal.hint.length > 0], ["sandbox-limit-window", "window-cap", true]);

assert.ok((await call("sandbox_reads")).programs[0].accountTypes.some((type) => type.name === "BondingCurve"));
const { address } = await call("sandbox_derive", { program: "Pump.fun", account: "bondingCurve", accounts: { mint } });
assert.equal((await call("sandbox_read_account", { address })).type, "BondingCurve");
const found = await call("sandbox_find_accounts", { program: "Pump.fun", type: "BondingCurve", where: { complete: false } });
assert.ok(found.items.some((account) => account.address === address));

await call("sandbox_invoke", sell);
await call("sandbox_invoke", withdraw);
const history = await call("sandbox_history", { since: "24h", limit: 500, includeRaw: true });
assert.deepEqual(history.items.map((record) => record.status), ["landed", "landed", "rejected", "landed"]);
assert.equal((await call("sandbox_history", { status: "Landed", program: "pump.fun", mint })).items.length, 2);
assert.deepEqual([...uncalled], []);
await client.close();
