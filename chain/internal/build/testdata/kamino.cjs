// Prints what Kamino's own SDK builds for each case, from the accounts given. It reaches no node.
const { readFileSync } = require("node:fs");
const Module = require("node:module");

// The SDK loads two packages that it does not declare and these cases do not use, and a file that its farms package has moved.
const standIns = {
  "@solana-program/compute-budget": {},
  "@solana-program/memo": {},
  "@kamino-finance/farms-sdk/dist/@codegen/farms/programId": { PROGRAM_ID: require("@kamino-finance/farms-sdk").FARMS_PROGRAM_ADDRESS },
};
const load = Module._load;
Module._load = (name, ...rest) => standIns[name] ?? load(name, ...rest);

const sdk = require("@kamino-finance/klend-sdk");
const requireAsSdk = Module.createRequire(require.resolve("@kamino-finance/klend-sdk"));
const { createNoopSigner, isSignerRole, isWritableRole } = requireAsSdk("@solana/kit");
const Decimal = requireAsSdk("decimal.js");
const BN = requireAsSdk("bn.js");

const slotMs = 200;
const answer = (value) => ({ send: async () => value });

function nodeOf(accounts, slot) {
  const info = (address) => {
    const account = accounts[address];
    return account ? { owner: account.Owner, data: [account.Data, "base64"], lamports: 1n, executable: false, space: 0n } : null;
  };
  return {
    getAccountInfo: (address) => answer({ context: { slot }, value: info(address) }),
  };
}

async function build({ accounts, reserves, market: marketAddress, reserve, wallet, action, amount, v2 }) {
  const bytes = (address) => Buffer.from(accounts[address].Data, "base64");
  // At the slot of the reserve's last refresh the SDK estimates no interest, as we never do.
  const currentSlot = BigInt(sdk.Reserve.decode(bytes(reserve)).lastUpdate.slot.toString());
  const node = nodeOf(accounts, currentSlot);
  const loaded = reserves.map((address) => {
    const state = sdk.Reserve.decode(bytes(address));
    const price = { mintAddress: state.liquidity.mintPubkey, decimals: new Decimal(1e6), price: new Decimal(1), timestamp: 0n, valid: true };
    return [address, sdk.KaminoReserve.initialize(address, state, price, node, slotMs)];
  });
  const state = sdk.LendingMarket.decode(Buffer.concat([sdk.LendingMarket.discriminator, Buffer.alloc(sdk.LendingMarket.layout.span)]));
  const kaminoMarket = sdk.KaminoMarket.loadWithReserves(node, state, new Map(loaded), marketAddress, slotMs);
  const built = await sdk.KaminoAction[action === "deposit" ? "buildDepositTxns" : "buildWithdrawTxns"]({
    kaminoMarket,
    currentSlot,
    amount: new BN(amount === "all" ? sdk.U64_MAX : amount),
    reserveAddress: reserve,
    owner: createNoopSigner(wallet),
    obligation: new sdk.VanillaObligation(sdk.PROGRAM_ID),
    useV2Ixs: v2,
    extraComputeBudget: 0,
    includeAtaIxs: false,
    initUserMetadata: { skipInitialization: false, skipLutCreation: true },
  });
  return sdk.KaminoAction.actionToIxs(built).map((instruction) => ({
    program: instruction.programAddress,
    accounts: instruction.accounts.map(({ address, role }) => address + (isWritableRole(role) ? "*" : "") + (isSignerRole(role) ? "!" : "")),
    data: Buffer.from(instruction.data).toString("base64"),
  }));
}

Promise.all(JSON.parse(readFileSync(0, "utf8")).map(build)).then((results) => process.stdout.write(JSON.stringify(results)));
