// Runs LiteSVM for the Go side of the local chain. A frame on stdin is a length and a list of operations; each gets
// one frame of results on stdout, in order. batch.go writes and reads the other end. The process ends with its stdin.
"use strict";

const { readSync, writeSync } = require("node:fs");
const { Buffer } = require("node:buffer");
const process = require("node:process");
const { setImmediate } = require("node:timers");

/** @typedef {import("litesvm/dist/internal.js").Account} Account */
/** @typedef {import("litesvm/dist/internal.js").AddressAndAccount} AddressAndAccount */
/** @typedef {import("litesvm/dist/internal.js").TransactionMetadata} Metadata */
/** @typedef {import("litesvm/dist/internal.js").FailedTransactionMetadata} Failure */

/** @returns {typeof import("litesvm/dist/internal.js")} */
function loadRuntime() {
  const name = `litesvm-${process.platform}-${process.arch}`;
  const errors = [];
  for (const suffix of process.platform === "linux" ? ["-gnu", "-musl"] : [""]) {
    try {
      return require(name + suffix);
    } catch (error) {
      errors.push(error);
    }
  }
  throw new AggregateError(errors, `LiteSVM has no build that loads on ${process.platform} ${process.arch}`);
}

const runtime = loadRuntime();
const svm = new runtime.LiteSvm();
// Signatures, blockhashes and duplicates are checked in Go.
svm.setSigverify(false);
svm.setBlockhashCheck(false);
svm.setTransactionHistory(0n);
svm.withNativeMints();

const RENT_EXEMPT_EPOCH = 2n ** 64n - 1n;
// A validator charges for a transaction that fails to load with one of these.
const CHARGED_LOAD_ERROR = /^(ProgramAccountNotFound|InvalidProgramForExecution|MaxLoadedAccountsDataSizeExceeded)$/;
// Native objects are freed only between turns of the event loop.
const OPERATIONS_PER_TURN = 256;

let input = Buffer.allocUnsafe(1 << 20);
let filled = 0;
let at = 0;
let output = Buffer.allocUnsafe(1 << 20);
let written = 0;
let operations = 0;

/** @param {number} size */
const take = (size) => input.subarray(at, (at += size));
const takeU32 = () => input.readUInt32LE((at += 4) - 4);
const takeBytes = () => take(takeU32());

/** @param {number} size */
function reserve(size) {
  if (written + size > output.length) output = Buffer.concat([output], 2 * (written + size));
}

/** @param {number} value */
function putU32(value) {
  reserve(4);
  written = output.writeUInt32LE(value, written);
}

/** @param {bigint} value */
function putU64(value) {
  reserve(8);
  written = output.writeBigUInt64LE(value, written);
}

/** @param {Uint8Array} bytes */
function put(bytes) {
  reserve(bytes.length);
  output.set(bytes, written);
  written += bytes.length;
}

/** @param {Uint8Array} bytes */
function putBytes(bytes) {
  putU32(bytes.length);
  put(bytes);
}

/** @param {string} text */
function putText(text) {
  reserve(4 + 3 * text.length);
  const size = output.write(text, written + 4);
  written = output.writeUInt32LE(size, written) + size;
}

/** @param {Account | null} account */
function putAccount(account) {
  const lamports = account ? account.lamports() : 0n;
  putU64(lamports);
  if (!account || lamports === 0n) return;
  put(account.owner());
  putU32(account.executable() ? 1 : 0);
  putBytes(account.data());
}

/** @param {AddressAndAccount[]} entries */
function putAccounts(entries) {
  putU32(entries.length);
  for (const entry of entries) {
    put(entry.address);
    putAccount(entry.account());
  }
}

/**
 * @param {string} error
 * @param {Metadata} meta
 * @returns {bigint} the fee
 */
function putOutcome(error, meta) {
  // The fee and the loaded size have no accessor, only a place at the end of the debug text.
  const text = meta.toString();
  const [fee, loaded] = text.slice(text.lastIndexOf("fee: ")).match(/\d+/g) ?? [];
  if (!fee || !loaded) throw new Error("LiteSVM reported no fee");
  putText(error);
  putU64(BigInt(fee));
  putU64(meta.computeUnitsConsumed());
  putU32(Number(loaded));
  const logs = meta.logs();
  putU32(logs.length);
  for (const line of logs) putText(line);
  putCalls(meta);
  if (text.includes("data: [] }, fee: ", text.length - 100)) {
    putU32(0);
  } else {
    const returned = meta.returnData();
    putBytes(Buffer.concat([returned.programId(), returned.data()]));
  }
  return BigInt(fee);
}

/** @param {Metadata} meta */
function putCalls(meta) {
  const groups = meta.innerInstructions();
  putU32(groups.length);
  for (const group of groups) {
    putU32(group.length);
    for (const call of group) {
      const instruction = call.instruction();
      putU32(call.stackHeight());
      putU32(instruction.programIdIndex());
      putBytes(instruction.accounts());
      putBytes(instruction.data());
    }
  }
}

/** @param {Failure} failure */
function errorText(failure) {
  const text = failure.toString();
  return text.slice(text.indexOf("err: ") + 5, text.indexOf(", meta: "));
}

function setAccount() {
  const address = take(32);
  const lamports = input.readBigUInt64LE((at += 8) - 8);
  if (lamports === 0n) {
    svm.setAccount(address, new runtime.Account(0n, new Uint8Array(), new Uint8Array(32), false, 0n));
    return;
  }
  const owner = take(32);
  const executable = takeU32() === 1;
  const account = new runtime.Account(lamports, takeBytes(), owner, executable, RENT_EXEMPT_EPOCH);
  svm.setAccount(address, account);
}

function simulate() {
  const result = svm.simulateVersionedTransaction(takeBytes());
  const failed = result instanceof runtime.FailedTransactionMetadata;
  putOutcome(failed ? errorText(result) : "", result.meta());
  putAccounts(failed ? [] : result.postAccounts());
}

function execute() {
  const transaction = takeBytes();
  const writable = Array.from({ length: takeU32() }, () => take(32));
  const payer = writable[0];
  const before = svm.getBalance(payer) ?? 0n;
  const result = svm.sendVersionedTransaction(transaction);
  if (result instanceof runtime.FailedTransactionMetadata) {
    const error = errorText(result);
    const fee = putOutcome(error, result.meta());
    const account = svm.getAccount(payer);
    if (account && account.lamports() === before && before >= fee && CHARGED_LOAD_ERROR.test(error)) {
      svm.setAccount(payer, new runtime.Account(before - fee, account.data(), account.owner(), false, RENT_EXEMPT_EPOCH));
    }
    writable.length = 1;
  } else {
    putOutcome("", result);
  }
  putU32(writable.length);
  for (const address of writable) {
    put(address);
    putAccount(svm.getAccount(address));
  }
}

/**
 * Runs an operation that the runtime may refuse, and reports its reason, or an empty one.
 * @param {() => void} operation
 */
function attempt(operation) {
  try {
    operation();
    putText("");
  } catch (error) {
    putText(String(error));
  }
}

const OPERATIONS = [
  () => attempt(setAccount),
  () => attempt(() => svm.addProgram(take(32), takeBytes())),
  () => putAccount(svm.getAccount(take(32))),
  () => putAccounts(svm.getProgramAccounts(take(32))),
  simulate,
  execute,
];

/** Answers every whole frame in the input, and keeps the rest. */
function answerFrames() {
  at = 0;
  while (filled - at >= 4 && filled - at >= 4 + input.readUInt32LE(at)) {
    const end = takeU32() + at;
    const start = written;
    putU32(0);
    for (; at < end; operations++) OPERATIONS[input[at++]]();
    output.writeUInt32LE(written - start - 4, start);
  }
  filled = input.copy(input, 0, at, filled);
  if (filled === input.length) input = Buffer.concat([input], 2 * filled);
}

function serve() {
  for (operations = 0; operations < OPERATIONS_PER_TURN; ) {
    const size = readSync(0, input, filled, input.length - filled, null);
    if (size === 0) return;
    filled += size;
    answerFrames();
    for (let sent = 0; sent < written; ) sent += writeSync(1, output, sent, written - sent);
    written = 0;
  }
  setImmediate(serve);
}

serve();
