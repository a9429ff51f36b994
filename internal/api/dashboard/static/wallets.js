// Finds wallets and signs with them, through the Wallet Standard.

/**
 * @typedef {{ address: string, chains?: readonly string[] }} Account
 * @typedef {{ connect(): Promise<{ accounts: readonly Account[] }> }} Connect
 * @typedef {{ signedMessage?: Uint8Array, signature: Uint8Array }} Signed
 * @typedef {{ signMessage(input: { account: Account, message: Uint8Array }): Promise<readonly Signed[]> }} SignMessage
 * @typedef {{ name: string, icon?: string, features: { "standard:connect": Connect, "solana:signMessage": SignMessage } }} Wallet
 */

/** The code with which wallets say that their user declined. */
const USER_REJECTED = 4001;

/** How Solana's off-chain message envelope starts, in hex. */
const ENVELOPE_START = `ff${hex(new TextEncoder().encode("solana offchain"))}`;

/**
 * Calls found with each wallet that can sign a Solana message, whether it loads before this page's script or after.
 * @param {(wallet: Wallet) => void} found
 */
export function discoverWallets(found) {
  const seen = new Set();
  const registry = Object.freeze({
    /** @param {Wallet[]} wallets */
    register(...wallets) {
      for (const wallet of wallets) {
        if (!seen.has(wallet) && wallet.features?.["standard:connect"] && wallet.features["solana:signMessage"]) found(wallet);
        seen.add(wallet);
      }
      return () => {};
    },
  });
  window.addEventListener("wallet-standard:register-wallet", (event) => /** @type {CustomEvent} */ (event).detail(registry));
  window.dispatchEvent(new CustomEvent("wallet-standard:app-ready", { detail: registry }));
}

/**
 * @param {Wallet} wallet
 * @returns {Promise<Account[]>} at least one Solana account
 */
export async function connect(wallet) {
  const { accounts } = await ask(wallet, "the connection", () => wallet.features["standard:connect"].connect());
  const onSolana = accounts.filter(({ chains }) => !chains?.length || chains.some((chain) => chain.startsWith("solana:")));
  if (onSolana.length === 0) throw new Error(`${wallet.name} shared no Solana account. Choose one in the wallet and try again.`);
  return onSolana;
}

/**
 * @param {Wallet} wallet
 * @param {Account} account
 * @param {string} text
 * @returns {Promise<string>} the signature, in hex
 */
export async function sign(wallet, account, text) {
  const message = new TextEncoder().encode(text);
  const [signed] = await ask(wallet, "the signature", () => wallet.features["solana:signMessage"].signMessage({ account, message }));
  if (signed.signedMessage && !isSameText(hex(signed.signedMessage), hex(message))) {
    throw new Error(`${wallet.name} changed the message before signing it, so the signature cannot be used. Nothing was changed.`);
  }
  return hex(signed.signature);
}

/**
 * A hardware wallet signs the text inside an envelope, whose other fields the server checks.
 * @param {string} signed in hex
 * @param {string} message in hex
 */
function isSameText(signed, message) {
  return signed === message || (signed.startsWith(ENVELOPE_START) && signed.endsWith(message));
}

/** @param {Uint8Array} bytes */
export function hex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @template T
 * @param {Wallet} wallet
 * @param {string} what
 * @param {() => Promise<T>} request
 */
async function ask(wallet, what, request) {
  try {
    return await request();
  } catch (cause) {
    const { code, message = String(cause) } = /** @type {{ code?: number, message?: string }} */ (cause ?? {});
    if (code === USER_REJECTED || /reject|declin|denied|cancel/i.test(message)) {
      throw new Error(`You declined ${what} in ${wallet.name}. Nothing was changed.`, { cause });
    }
    throw new Error(`${wallet.name} could not make ${what}: ${message}`, { cause });
  }
}
