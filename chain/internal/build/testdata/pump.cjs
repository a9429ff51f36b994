// Prints what Pump.fun's own SDKs build for each case, once for each choice of fee recipient.
const { readFileSync } = require("node:fs");
const { Connection, PublicKey } = require("@solana/web3.js");
const { getAssociatedTokenAddressSync, unpackMint } = require("@solana/spl-token");
const BN = require("bn.js");
const pump = require("@pump-fun/pump-sdk");
const swap = require("@pump-fun/pump-swap-sdk");

const { url, cases } = JSON.parse(readFileSync(0, "utf8"));
const connection = new Connection(url, "confirmed");
const online = new pump.OnlinePumpSdk(connection);
const slippage = 1;

async function onCurve({ form, mint, user, amount }) {
  const [global, feeConfig, mintInfo] = await Promise.all([online.fetchGlobal(), online.fetchFeeConfig(), connection.getAccountInfo(mint)]);
  const tokenProgram = mintInfo.owner;
  const state = await online.fetchBuyState(mint, user, tokenProgram);
  state.associatedUserAccountInfo = await connection.getAccountInfo(getAssociatedTokenAddressSync(mint, user, true, tokenProgram));
  const { bondingCurve } = state;
  const quote = { global, feeConfig, bondingCurve, amount, quoteMint: bondingCurve.quoteMint };
  quote.mintSupply = new BN(unpackMint(mint, mintInfo, tokenProgram).supply.toString());
  const common = { ...state, global, mint, user, slippage, tokenProgram };
  if (form.startsWith("buy")) {
    const input = { ...common, amount: pump.getBuyTokenAmountFromSolAmount(quote), solAmount: amount, quoteAmount: amount };
    return () => pump.PUMP_SDK[`${form}Instructions`](input);
  }
  const proceeds = pump.getSellSolAmountFromTokenAmount(quote);
  const input = { ...common, amount, solAmount: proceeds, quoteAmount: proceeds };
  return () => pump.PUMP_SDK[`${form}Instructions`]({ ...input, mayhemMode: bondingCurve.isMayhemMode, cashback: bondingCurve.isCashbackCoin });
}

async function onPool({ form, mint, user, amount }) {
  const state = await new swap.OnlinePumpAmmSdk(connection).swapSolanaState(swap.canonicalPumpPoolPda(mint), user);
  return () => (form === "buy" ? swap.PUMP_AMM_SDK.buyQuoteInput(state, amount, slippage) : swap.PUMP_AMM_SDK.sellBaseInput(state, amount, 0));
}

const plain = ({ programId, keys, data }) => ({
  program: programId.toBase58(),
  accounts: keys.map((key) => key.pubkey.toBase58() + (key.isWritable ? "*" : "") + (key.isSigner ? "!" : "")),
  data: Buffer.from(data).toString("base64"),
});

async function main() {
  const results = [];
  for (const one of cases) {
    const input = { form: one.form, mint: new PublicKey(one.mint), user: new PublicKey(one.user), amount: new BN(one.amount) };
    const build = await (one.pool ? onPool(input) : onCurve(input));
    const choices = [];
    for (let choice = 0; choice < 8; choice++) {
      Math.random = () => choice / 8;
      choices.push((await build()).map(plain));
    }
    results.push(choices);
  }
  process.stdout.write(JSON.stringify(results));
}

main();
