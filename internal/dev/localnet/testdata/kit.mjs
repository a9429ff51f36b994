// Drives a local chain with @solana/kit, over HTTP and WebSocket. Usage: node kit.mjs URL WS_URL MINT
import assert from "node:assert/strict";
import * as kit from "@solana/kit";

const [url, wsURL, mint] = process.argv.slice(2);
const rpc = kit.createSolanaRpc(url);
const rpcSubscriptions = kit.createSolanaRpcSubscriptions(wsURL);
const abort = new AbortController();
const abortSignal = abort.signal;
const first = async (notifications) => (await notifications[Symbol.asyncIterator]().next()).value;
const SYSTEM = kit.address("11111111111111111111111111111111");
const TOKEN = kit.address("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
const ASSOCIATED = kit.address("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL");
const SOL = 1_000_000_000n;

const slot = await first(await rpcSubscriptions.slotNotifications().subscribe({ abortSignal }));
assert.ok(slot.slot > slot.parent && slot.parent >= slot.root);

const payer = await kit.generateKeyPairSigner();
const payee = (await kit.generateKeyPairSigner()).address;
await kit.airdropFactory({ rpc, rpcSubscriptions })({ recipientAddress: payer.address, lamports: kit.lamports(5n * SOL), commitment: "finalized" });

async function sign(instructions) {
  const { value: lifetime } = await rpc.getLatestBlockhash().send();
  return kit.signTransactionMessageWithSigners(
    kit.pipe(
      kit.createTransactionMessage({ version: 0 }),
      (message) => kit.setTransactionMessageFeePayerSigner(payer, message),
      (message) => kit.setTransactionMessageLifetimeUsingBlockhash(lifetime, message),
      (message) => kit.appendTransactionMessageInstructions(instructions, message),
    ),
  );
}
const meta = (address, role = kit.AccountRole.READONLY) => ({ address, role });
const paying = meta(payer.address, kit.AccountRole.WRITABLE_SIGNER);
const transfer = (lamports) => ({
  programAddress: SYSTEM,
  accounts: [paying, meta(payee, kit.AccountRole.WRITABLE)],
  data: Uint8Array.from([2, 0, 0, 0, ...kit.getU64Encoder().encode(lamports)]),
});
const seeds = [payee, TOKEN, mint].map((address) => kit.getAddressEncoder().encode(address));
const [tokenAccount] = await kit.getProgramDerivedAddress({ programAddress: ASSOCIATED, seeds });
const createTokenAccount = {
  programAddress: ASSOCIATED,
  accounts: [paying, meta(tokenAccount, kit.AccountRole.WRITABLE), meta(payee), meta(mint), meta(SYSTEM), meta(TOKEN)],
};

const transaction = await sign([transfer(SOL), createTokenAccount]);
const signature = kit.getSignatureFromTransaction(transaction);
const rent = await rpc.getMinimumBalanceForRentExemption(165n).send();
const { value: simulation } = await rpc
  .simulateTransaction(kit.getBase64EncodedWireTransaction(transaction), { encoding: "base64", innerInstructions: true, sigVerify: true })
  .send();
assert.equal(simulation.err, null);
assert.equal(simulation.innerInstructions[0].index, 1);
assert.equal(simulation.innerInstructions[0].instructions[1].parsed.info.lamports, rent);

const changes = first(await rpcSubscriptions.accountNotifications(payee, { encoding: "base64" }).subscribe({ abortSignal }));
const sendAndConfirm = kit.sendAndConfirmTransactionFactory({ rpc, rpcSubscriptions });
await sendAndConfirm(transaction, { commitment: "confirmed" });
assert.equal((await changes).value.lamports, SOL);
assert.equal((await rpc.getBalance(payer.address).send()).value, 4n * SOL - rent - 5000n);

const read = (encoding) => rpc.getTransaction(signature, { encoding, maxSupportedTransactionVersion: 0 }).send();
const [json, parsed, base64] = await Promise.all(["json", "jsonParsed", "base64"].map(read));
assert.equal(json.meta.fee, 5000n);
assert.equal(json.meta.computeUnitsConsumed, simulation.unitsConsumed);
assert.equal(json.transaction.message.header.numRequiredSignatures, 1);
assert.deepEqual(parsed.transaction.message.instructions[0].parsed, {
  type: "transfer",
  info: { source: payer.address, destination: payee, lamports: SOL },
});
assert.equal(base64.transaction[0], kit.getBase64EncodedWireTransaction(transaction));
assert.deepEqual((await rpc.getSignaturesForAddress(tokenAccount).send()).map((entry) => entry.signature), [signature]);
assert.equal((await rpc.getTokenAccountsByOwner(payee, { mint }, { encoding: "base64" }).send()).value[0].pubkey, tokenAccount);
assert.equal((await kit.fetchJsonParsedAccount(rpc, tokenAccount)).data.owner, payee);

await assert.rejects(sendAndConfirm(await sign([transfer(9n * SOL)]), { commitment: "confirmed" }), (error) => {
  assert.ok(kit.isSolanaError(error, kit.SOLANA_ERROR__JSON_RPC__SERVER_ERROR_SEND_TRANSACTION_PREFLIGHT_FAILURE));
  assert.ok(kit.isSolanaError(error.cause, kit.SOLANA_ERROR__INSTRUCTION_ERROR__CUSTOM));
  return error.cause.context.code === 1;
});
await assert.rejects(rpc.getSlot({ minContextSlot: slot.slot + 1_000_000n }).send(), (error) =>
  kit.isSolanaError(error, kit.SOLANA_ERROR__JSON_RPC__SERVER_ERROR_MIN_CONTEXT_SLOT_NOT_REACHED),
);

abort.abort();
console.log(signature);
