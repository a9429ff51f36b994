// Buys a coin, and sells it on a 5% move or after a while. Usage: bot MINT [SECONDS]
import { setTimeout as sleep } from "node:timers/promises";
import { type Action, Client, Refused } from "paddock-client";

const [mint, seconds = "60"] = process.argv.slice(2);
const deadline = Date.now() + Number(seconds) * 1000;
const box = await new Client().sandbox();
const cost = 100_000_000;
const sale: Action = { action: "call", args: { program: "Pump.fun", function: "sell", input: { mint, amount: "all" } } };
try {
  await box.act({ action: "call", args: { program: "Pump.fun", function: "buy", input: { mint, lamports: String(cost) } } });
  while (Date.now() < deadline && Math.abs(Number((await box.preview(sale)).solDelta) / cost - 1) < 0.05) await sleep(1000);
  const sold = await box.act(sale);
  console.log(sold.status, sold.solDelta, "lamports");
} catch (error) {
  if (!(error instanceof Refused)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
