// An owner's whole journey, in Chromium. What happens outside the browser is asked of the Go test, a line at a time.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { installWallet } from "./wallet.mjs";

const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
const { url, browserPath, patience, owner, stranger, payee } = JSON.parse((await lines.next()).value);
const NAME = "<img src=x onerror=alert(1)>";
const AGENT = "<b>scout</b>";

async function outside(step, value = "") {
  console.log(JSON.stringify({ step, value }));
  assert.equal((await lines.next()).value, "done");
}

const browser = await chromium.launch({ executablePath: browserPath, args: ["--disable-gpu", "--disable-quic"] });
const faults = [];

async function open(keys, options = {}) {
  const context = await browser.newContext({ baseURL: url, permissions: ["clipboard-read", "clipboard-write"], ...options });
  context.setDefaultTimeout(patience);
  const wallet = await installWallet(context, keys);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog opened: ${dialog.message()}`));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  return { page, wallet };
}

const { page, wallet } = await open(owner);
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
const tab = (name) => page.getByRole("navigation", { name: "Sandbox" }).getByRole("link", { name }).click();
const see = (text, within = "main") => page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();

async function signIn() {
  await page.goto("/");
  wallet.declines = true;
  await press("Sign in with Test Wallet");
  await see("You declined the signature in Test Wallet. Nothing was changed.", "[role=alert]");
  wallet.declines = false;
  await press("Sign in with Test Wallet");
  await see("No sandboxes yet");
  assert.equal(await page.evaluate(() => document.cookie), "");
}

async function createAndFund() {
  await page.getByRole("button", { name: "New sandbox" }).focus();
  await page.keyboard.press("Enter");
  await page.keyboard.type(NAME);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: NAME, exact: true }).waitFor();
  await press("Deposit");
  await page.getByRole("img", { name: "QR code of the address" }).waitFor();
  await press("Copy address");
  await see("Copied", "#announcer");
  await outside("fund", await page.evaluate(() => navigator.clipboard.readText()));
  await page.reload();
  await see("5 SOL", "#balance");
}

async function signInAgainAt(button) {
  await page.context().clearCookies();
  await press(button);
  await press("Sign in with Test Wallet");
  await see("This is the draft that you had not signed.");
}

async function signRules() {
  await follow("Write rules");
  const pump = page.getByRole("group", { name: "Pump.fun", exact: true });
  await pump.getByRole("switch").check();
  await pump.getByLabel(/^Spend limit/).fill("1,5");
  await page.getByLabel("Transfer allowlist").fill(payee);
  await press("Add a token rule");
  await page.getByRole("textbox", { name: "Mint" }).fill("*");
  await page.getByLabel(/^Buy limit/).fill("3");
  await press("Review changes");
  await see("Pump.fun spend limit: write SOL in digits", "[role=alert]");
  await pump.getByLabel(/^Spend limit/).fill("1.000000001");
  await press("Review changes");
  await see("Pump.fun", "#changes");
  await see(payee, "#warnings");

  await page.goBack();
  await see("This is the draft that you had not signed.");
  assert.equal(await pump.getByLabel(/^Spend limit/).inputValue(), "1.000000001");
  await page.getByLabel("Largest tip").fill("0.0001");
  await signInAgainAt("Review changes");
  assert.equal(await page.getByLabel(/^Buy limit/).inputValue(), "3");
  await press("Review changes");
  await see("may tip a relay", "#warnings");
  await signInAgainAt("Sign with Test Wallet");
  await press("Review changes");
  const signedBefore = wallet.signed.length;

  wallet.declines = true;
  await press("Sign with Test Wallet");
  await see("You declined the signature", "[role=alert]");
  wallet.declines = false;

  const shown = page.locator("#rules-document");
  const rules = await shown.textContent();
  await shown.evaluate((element) => (element.textContent = element.textContent.replace("1000000001", "9000000001")));
  await press("Sign with Test Wallet");
  await see("does not match the rules on this page", "[role=alert]");
  assert.equal(wallet.signed.length, signedBefore, "the wallet was not asked");
  await shown.evaluate((element, text) => (element.textContent = text), rules);

  await press("Sign with Test Wallet");
  await see("Revision 1 is signed and in force.");
  await see("1.000000001 SOL in 1 day");
  await see("3 SOL in 1 day");
  assert.equal(wallet.signed.length, signedBefore + 1, "rules take one signature");
  assert.equal(await page.evaluate(() => window.sessionStorage.length), 0, "a signed draft is dropped");
}

async function grant() {
  await tab("Agents");
  await page.getByLabel("New agent’s name").fill(AGENT);
  await press("Create agent");
  const key = await page.locator("#agent-key").textContent();
  const { paddock } = JSON.parse(await page.locator("#mcp-snippet").textContent()).mcpServers;
  assert.deepEqual(paddock, { type: "http", url: `${url}/mcp?detail=summary`, headers: { Authorization: `Bearer ${key}` } });
  await follow("Go on to grant it");
  await press("Grant");
  await see(`${AGENT} can now use this sandbox.`);
  await outside("agent key", key);
}

async function watch() {
  await tab("History");
  await see("No actions yet");
  await see("Live");
  await page.evaluate(() => (window.notReloaded = true));
  await outside("trade");
  await see(/^-0\.\d+ SOL$/, ".record.landed");
  await outside("overspend");
  await see(/window-cap.*is 1\.000000001 SOL in 1 day; 0\.\d+ SOL are left, and the action may take 2\.\d+ SOL/, ".record.rejected");
  assert.ok(await page.evaluate(() => window.notReloaded));

  await page.locator(".record.landed a").click();
  for (const text of ["Call tree", "TradeEvent", "Network fee", "Sent until landed", AGENT]) await see(text);
  await see("System.transfer", ".calls .calls");
  await tab("History");
  await page.getByLabel("Status").selectOption("refused");
  await press("Filter");
  await page.waitForURL(/status=rejected/);
  assert.equal(await page.locator(".record").count(), 1);
  await page.locator(".record a").click();
  for (const text of ["Refused by the rule window-cap", "Tried", '"lamports": "2000000000"']) await see(text);

  await tab("Holdings");
  await see("Bought here");
  await page.getByRole("img", { name: /^The balance went from/ }).waitFor();
  await page.getByRole("img", { name: /^[1-9]\d% used/ }).first().waitFor();
}

async function pauseAndRevoke() {
  await follow("Fleet");
  await press("Pause all");
  await press("Yes, pause all");
  await see("paused", "table");
  await follow(NAME);
  await see("Agents cannot act here until you resume.");
  await outside("refused", "sandbox-paused");
  await press(`Resume ${NAME}`);
  await see("Resumed");
  await tab("Agents");
  await press(`Revoke ${AGENT}`);
  await see("No agent can use this sandbox");
  await outside("refused", "sandbox-grant-missing");
  await tab("Log");
  for (const text of ["Signed rules", `Granted ${AGENT}`, "Paused", `Revoked ${AGENT}`]) await see(text, "table");
}

async function withdraw() {
  await follow("Withdraw");
  await page.getByLabel("Amount").fill("1.25");
  await press("Review withdrawal");
  await see("Withdraw 1.25 SOL?");
  await outside("owner gained", "0");
  await press("Confirm withdrawal");
  await see("landed", "#action-title");
  await outside("owner gained", "1250000000");
  await tab("Holdings");
  await follow("Sweep");
  await press("Confirm sweep");
  await see("Everything is back in your wallet");
  await outside("swept");
}

async function approveAndBudget() {
  await page.goto("/approvals");
  await outside("hold");
  await follow("Review");
  await see("1.000005 SOL");
  await press("Approve with Test Wallet");
  await see("landed", "#action-title");
  await follow("Budgets");
  await page.getByLabel("Name").fill(NAME);
  await page.getByLabel("Outflow").fill("50");
  await press("Set budget");
  await see("50 SOL of outflow in 24h", "table");
}

async function visitAsStranger(path) {
  const { page: other } = await open({ ...stranger, late: true });
  await other.goto(path);
  await other.getByRole("button", { name: "Sign in with Test Wallet" }).click();
  await other.getByRole("heading", { name: "This sandbox is not yours, or does not exist" }).waitFor();
  assert.ok(!(await other.locator("body").textContent()).includes(NAME));
}

async function goBackInHistory(base) {
  await page.goto(`${base}/history`);
  await page.getByLabel("Status").selectOption("expired");
  await page.getByLabel("Since").fill("1h");
  await press("Filter");
  await see("No action matches");
  await page.goBack();
  await see("landed", "#history");
  assert.equal(await page.getByLabel("Status").inputValue(), "");
  assert.equal(await page.getByLabel("Since").inputValue(), "");
}

async function signOnceWithALedger(base) {
  await page.goto("/");
  await follow("Fleet");
  await press("New sandbox");
  await page.keyboard.type("second");
  await page.keyboard.press("Enter");
  await page.locator("#address").waitFor();
  await page.goto(`${base}/rules`);
  await press("Use on others");
  await page.getByLabel("Put these rules in force on").selectOption("all");
  await page.getByLabel("Show the limits").check();
  await press("Review");
  await see("1.000000001 SOL in 86400 s", "#rules-message >> xpath=..");
  wallet.wraps = true;
  await press("Sign with Test Wallet");
  await see("The rules are signed, and in force on 1 sandbox.");
}

async function shareAToken() {
  await follow("Tokens");
  await page.getByLabel("New token’s name").fill("auditor");
  await press("Create token");
  const { page: other } = await open(stranger);
  await other.goto("/");
  await other.getByLabel("Or a token").fill(await page.locator("#owner-token").textContent());
  await other.getByRole("button", { name: "Use the token" }).click();
  await other.getByRole("link", { name: NAME }).first().waitFor();
  assert.equal(await other.getByRole("button", { name: /^Pause/ }).count(), 0);
}

// Runs in the page. It lists the placeholders that their fields cut short, and the navigation that overflows.
function whatIsCut() {
  const pen = document.createElement("canvas").getContext("2d");
  const fields = [...document.querySelectorAll("input[placeholder]")].filter((field) => {
    const style = window.getComputedStyle(field);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    const room = field.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    return field.checkVisibility() && pen.measureText(field.placeholder).width > room;
  });
  const bars = [...document.querySelectorAll("nav")].filter((bar) => bar.scrollWidth > bar.clientWidth);
  return [...fields.map((field) => field.placeholder), ...bars.map((bar) => bar.ariaLabel)];
}

async function fitAPhone(base) {
  await page.setViewportSize({ width: 320, height: 740 });
  const sandboxPages = ["", "/rules", "/rules/edit", "/agents", "/history", "/withdraw"].map((rest) => base + rest);
  for (const path of ["/", "/agents", "/approvals", "/budgets", "/history", "/log", "/tokens", ...sandboxPages]) {
    await page.goto(path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320, `${path} scrolls sideways`);
    faults.push(...(await page.evaluate(whatIsCut)).map((text) => `${path} cuts "${text}"`));
  }
}

try {
  await signIn();
  await createAndFund();
  const base = new URL(page.url()).pathname;
  for (const step of [signRules, grant, watch, pauseAndRevoke, withdraw, visitAsStranger, goBackInHistory, signOnceWithALedger, shareAToken, approveAndBudget, fitAPhone]) await step(base);
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(error, faults, page.url(), await page.locator("body").innerText());
  process.exitCode = 1;
} finally {
  await browser.close();
  input.close();
  process.stdin.destroy();
}
