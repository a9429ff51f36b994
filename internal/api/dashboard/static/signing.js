// What an owner's wallet signs: a sign-in, a revision of rules, and an approval.
import { connect, discoverWallets, hex, sign } from "./wallets.js";

/** @typedef {import("./wallets.js").Wallet} Wallet */

export function startSignIn() {
  const panel = document.querySelector("[data-sign-in]");
  if (!(panel instanceof HTMLElement)) return;
  offerWallets(panel, async (wallet) => {
    const [account] = await connect(wallet);
    const { address } = account;
    const { message, nonce, domain } = await post("/session/challenge", { address });
    if (!message.startsWith(`${location.host} wants you to sign in with your Solana account:\n${address}\n`)) {
      throw new Error(`This server signs owners in at ${domain}, and this page is at ${location.host}. Open the dashboard there.`);
    }
    const signature = await sign(wallet, account, message);
    return post("/session", { address, nonce, signature, next: panel.dataset.next ?? "/" });
  });
}

export function startRulesSigning() {
  const form = document.querySelector("[data-sign-rules]");
  if (!(form instanceof HTMLFormElement)) return;
  offerWallets(form, async (wallet) => {
    // What is signed and sent is what the page shows.
    const message = document.getElementById("rules-message")?.textContent ?? "";
    const rules = document.getElementById("rules-document")?.textContent ?? "";
    await checkHash(message, "Rules", rules);
    const signature = await signAsOwner(wallet, form, message);
    const fields = Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
    return post(form.dataset.signRules ?? "", { ...fields, document: rules, message, signature });
  });
}

export function startApproving() {
  const form = document.querySelector("[data-approve]");
  if (!(form instanceof HTMLFormElement)) return;
  offerWallets(form, async (wallet) => {
    const message = document.getElementById("approval-message")?.textContent ?? "";
    await checkHash(message, "Request", document.getElementById("approval-request")?.textContent ?? "");
    const signature = await signAsOwner(wallet, form, message);
    return post(form.dataset.approve ?? "", { csrf: String(new FormData(form).get("csrf")), signature });
  });
}

/**
 * @param {Wallet} wallet
 * @param {HTMLFormElement} form names the owner
 * @param {string} message
 */
async function signAsOwner(wallet, form, message) {
  const account = (await connect(wallet)).find(({ address }) => address === form.dataset.owner);
  if (!account) {
    throw new Error(`${wallet.name} is on another account. Switch it to the sandbox's owner, ${form.dataset.owner}, and sign again.`);
  }
  return sign(wallet, account, message);
}

/**
 * @param {string} message
 * @param {"Rules" | "Request"} name what the message's last line calls the text
 * @param {string} text
 */
async function checkHash(message, name, text) {
  const what = name.toLowerCase();
  if (!crypto.subtle) throw new Error(`The browser can check the ${what} only over https, or on localhost. Nothing was signed.`);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  if (!message.endsWith(`\n${name} SHA-256: ${hex(new Uint8Array(digest))}`)) {
    throw new Error(`The message to sign does not match the ${what} on this page, so your wallet was not asked. Nothing was signed.`);
  }
}

/**
 * Gives each wallet a button that runs flow, and then goes where the server says.
 * @param {HTMLElement} panel
 * @param {(wallet: Wallet) => Promise<Record<string, string>>} flow
 */
function offerWallets(panel, flow) {
  const list = panel.querySelector("[data-wallets]");
  const error = panel.querySelector("[data-error]");
  if (!(list instanceof HTMLElement) || !(error instanceof HTMLElement)) return;
  discoverWallets((wallet) => {
    const button = walletButton(wallet, `${list.dataset.wallets} ${wallet.name}`);
    button.addEventListener("click", async () => {
      if (button.ariaDisabled) return;
      button.ariaDisabled = "true";
      error.hidden = true;
      try {
        location.assign((await flow(wallet)).location);
      } catch (cause) {
        error.textContent = cause instanceof Error ? cause.message : String(cause);
        error.hidden = false;
        button.ariaDisabled = null;
      }
    });
    list.append(button);
    panel.querySelector("[data-no-wallet]")?.remove();
  });
}

/**
 * @param {Wallet} wallet
 * @param {string} label
 */
function walletButton(wallet, label) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "primary large" });
  if (wallet.icon?.startsWith("data:image/")) button.append(Object.assign(new Image(20, 20), { src: wallet.icon, alt: "" }));
  button.append(label);
  return button;
}

/**
 * @param {string} path
 * @param {Record<string, string>} fields
 * @returns {Promise<Record<string, string>>}
 */
async function post(path, fields) {
  let response, answer;
  try {
    response = await fetch(path, { method: "POST", headers: { "X-Requested-With": "fetch" }, body: new URLSearchParams(fields) });
    answer = await response.json();
  } catch (cause) {
    throw new Error("The server did not answer. Check your connection and try again.", { cause });
  }
  // The page's own address then asks for a sign-in, and leads back to the draft.
  if (response.status === 401 && "csrf" in fields) location.reload();
  if (!response.ok) throw new Error(`${answer.error} ${answer.hint ?? ""}`.trim());
  return answer;
}
