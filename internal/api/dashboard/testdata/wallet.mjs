// A Wallet Standard wallet for a page under test. Its key stays in Node, as an extension's stays outside the page.
import { createPrivateKey, sign } from "node:crypto";

const PKCS8_PREFIX = "302e020100300506032b657004220420";

/** Returns the wallet's controls: set `declines` to have it refuse, or `wraps` to have it sign an off-chain envelope, and
 * read `signed` for each message that it signed. */
export async function installWallet(context, { address, seed, late = false }) {
  const key = createPrivateKey({ key: Buffer.from(PKCS8_PREFIX + seed, "hex"), format: "der", type: "pkcs8" });
  const controls = { declines: false, wraps: false, signed: [] };
  await context.exposeFunction("testWalletSign", (bytes) => {
    if (controls.declines) return null;
    controls.signed.push(Buffer.from(bytes).toString());
    const message = controls.wraps ? envelope(key, Buffer.from(bytes)) : Buffer.from(bytes);
    return { signedMessage: [...message], signature: [...sign(null, message, key)] };
  });
  await context.addInitScript(register, { address, late });
  return controls;
}

function envelope(key, text) {
  const signer = Buffer.from(key.export({ format: "jwk" }).x, "base64url");
  const start = Buffer.from("\xffsolana offchain\0", "latin1");
  return Buffer.concat([start, Buffer.alloc(32), Buffer.of(1, 1), signer, Buffer.of(text.length & 0xff, text.length >> 8), text]);
}

function register({ address, late }) {
  const account = { address, chains: ["solana:localnet"], features: ["solana:signMessage"] };
  const signMessage = async ({ message }) => {
    const signed = await window.testWalletSign([...message]);
    if (!signed) throw Object.assign(new Error("User rejected the request."), { code: 4001 });
    return [{ signedMessage: Uint8Array.from(signed.signedMessage), signature: Uint8Array.from(signed.signature) }];
  };
  const wallet = {
    version: "1.0.0",
    name: "Test Wallet",
    chains: account.chains,
    accounts: [],
    features: {
      "standard:connect": { version: "1.0.0", connect: async () => ({ accounts: [account] }) },
      "solana:signMessage": { version: "1.0.0", signMessage },
    },
  };
  const offer = (registry) => registry.register(wallet);
  if (late) {
    window.addEventListener("load", () => window.dispatchEvent(new CustomEvent("wallet-standard:register-wallet", { detail: offer })));
  } else {
    window.addEventListener("wallet-standard:app-ready", ({ detail }) => offer(detail));
  }
}
