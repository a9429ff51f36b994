// Trades coins with Pump.fun's own SDKs. Usage: node pump.cjs URL SECRET_KEY_JSON CURVE_MINTS GRADUATED_MINTS
const assert = require("node:assert/strict");
const { setTimeout } = require("node:timers/promises");
const BN = require("bn.js");
const { Connection, Keypair, PublicKey, Transaction } = require("@solana/web3.js");
const { NATIVE_MINT, getAssociatedTokenAddressSync } = require("@solana/spl-token");
const pump = require("@pump-fun/pump-sdk");
const swap = require("@pump-fun/pump-swap-sdk");

const [url, secret, curveMints, graduatedMints] = process.argv.slice(2);
const connection = new Connection(url, "confirmed");
const wallet = Keypair.fromSecretKey(Uint8Array.from(JSON.parse(secret)));
const user = wallet.publicKey;
const mints = (list) => list.split(",").map((text) => new PublicKey(text));
const programOf = async (mint) => (await connection.getAccountInfo(mint)).owner;

async function send(instructions) {
  const transaction = new Transaction({ feePayer: user, ...(await connection.getLatestBlockhash()) }).add(...instructions);
  transaction.sign(wallet);
  const signature = await connection.sendRawTransaction(transaction.serialize());
  for (;;) {
    const landed = await connection.getTransaction(signature, { maxSupportedTransactionVersion: 0 });
    if (landed) {
      assert.equal(landed.meta.err, null);
      return landed.meta.postBalances[0] - landed.meta.preBalances[0] + landed.meta.fee;
    }
    await setTimeout(10);
  }
}

async function held(mint) {
  const account = getAssociatedTokenAddressSync(mint, user, false, await programOf(mint));
  return new BN((await connection.getTokenAccountBalance(account)).value.amount);
}

async function tradeOnCurve(mint, buy, sell) {
  const online = new pump.OnlinePumpSdk(connection);
  const [global, feeConfig, tokenProgram] = await Promise.all([online.fetchGlobal(), online.fetchFeeConfig(), programOf(mint)]);
  const amount = new BN(1_000_000_000_000);
  const common = { global, feeConfig, mint, user, tokenProgram, amount, mintSupply: global.tokenTotalSupply, slippage: 1 };

  const buying = { ...common, ...(await online.fetchBuyState(mint, user, tokenProgram)), quoteMint: NATIVE_MINT };
  const cost = pump.getBuySolAmountFromTokenAmount(buying);
  await send(await pump.PUMP_SDK[buy]({ ...buying, solAmount: cost, quoteAmount: cost }));
  assert.ok((await held(mint)).eq(amount));

  const selling = { ...common, ...(await online.fetchSellState(mint, user, tokenProgram)) };
  const proceeds = pump.getSellSolAmountFromTokenAmount(selling);
  const cashback = selling.bondingCurve.isCashbackCoin;
  const gained = await send(await pump.PUMP_SDK[sell]({ ...selling, solAmount: proceeds, quoteAmount: proceeds, cashback }));
  assert.equal(gained, proceeds.toNumber(), "the SDK's quote, from the configuration accounts, is what the program pays");
  assert.ok((await held(mint)).isZero());
}

async function tradeInPool(mint) {
  const state = () => new swap.OnlinePumpAmmSdk(connection).swapSolanaState(swap.canonicalPumpPoolPda(mint), user);
  await send(await swap.PUMP_AMM_SDK.buyQuoteInput(await state(), new BN(100_000_000), 1));
  const gained = await send(await swap.PUMP_AMM_SDK.sellBaseInput(await state(), await held(mint), 1));
  assert.ok(gained > 97_000_000 && gained < 98_000_000, `0.1 SOL less two fees of 1.25%, not ${gained}`);
  assert.ok((await held(mint)).isZero());
}

async function main() {
  for (const mint of mints(curveMints)) {
    await tradeOnCurve(mint, "buyInstructions", "sellInstructions");
    await tradeOnCurve(mint, "buyV2Instructions", "sellV2Instructions");
  }
  for (const mint of mints(graduatedMints)) await tradeInPool(mint);
}

main().then(() => console.log("traded"));
