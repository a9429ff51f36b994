// Requests, and when it is safe to repeat one.
import { setTimeout as sleep } from "node:timers/promises";
import { Refused, Unavailable } from "./errors.js";
import type { Schemas } from "./schemas.js";

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

export interface RequestOptions {
  query?: Query;
  /** With a body the request is a POST. */
  body?: unknown;
  key?: string;
  waitSeconds?: number;
  /** Called after each try that the server may have carried out without saying so. */
  onDoubt?: () => void;
}

// A refusal that asks for a longer pause goes to the caller.
const longestPauseSeconds = 10;
// One try may take this long, on top of the time for which the server was asked to wait.
const answerSeconds = 60;

/** Sends requests. Every one that this client makes is safe to repeat. */
export class Transport {
  readonly #url: string;
  readonly #key: string;
  readonly #retries: number;

  constructor(url: string, key: string, retries: number) {
    this.#url = new URL(url.trim()).href.replace(/\/+$/, "");
    this.#key = key.trim();
    this.#retries = retries;
  }

  async request<Answer>(path: string, { query, body, key, waitSeconds, onDoubt }: RequestOptions = {}): Promise<Answer> {
    const given = Object.entries({ ...query, wait: waitSeconds === undefined ? null : `${waitSeconds.toFixed(3)}s` });
    const search = new URLSearchParams(given.flatMap(([name, value]) => [value ?? []].flat().map((one): [string, string] => [name, String(one)])));
    const headers: Record<string, string> = { "Content-Type": "application/json" };
    if (key !== undefined) headers["Idempotency-Key"] = Buffer.from(key).toString("latin1"); // A header holds bytes.
    const text = JSON.stringify(body);
    for (let failures = 0; ; failures++) {
      try {
        const signal = AbortSignal.timeout(Math.ceil(((waitSeconds ?? 0) + answerSeconds) * 1000));
        const response = await this.open(`${path}?${search}`, headers, signal, text);
        return JSON.parse(await response.text().catch(unavailable)) as Answer;
      } catch (error) {
        if (leavesDoubt(error)) onDoubt?.();
        await this.pauseOrThrow(error, failures);
      }
    }
  }

  /** Gives a successful response, whose body is still to be read. */
  async open(target: string, headers: Record<string, string>, signal: AbortSignal, body?: string): Promise<Response> {
    // A redirect would turn a POST into a GET, and could carry the key elsewhere.
    const response = await fetch(this.#url + target, {
      method: body === undefined ? "GET" : "POST",
      headers: { ...headers, Authorization: `Bearer ${this.#key}` },
      redirect: "manual",
      body,
      signal,
    }).catch(unavailable);
    if (response.ok) return response;
    const refusal = (await response.json().catch(() => null)) as Schemas["Refusal"] | null;
    if (refusal?.code) throw new Refused(refusal);
    if (response.status >= 500 || response.status === 429) throw new Unavailable(`The API did not answer: HTTP ${response.status}.`);
    throw new Error(`HTTP ${response.status} is not an answer of Paddock's. Check the API's URL.`);
  }

  /** Waits before the next try, or throws the error if there is to be none. */
  async pauseOrThrow(error: unknown, failures: number): Promise<void> {
    const refusal = error instanceof Refused ? error.refusal : undefined;
    const asked = refusal?.retryAfterSeconds ?? 0;
    const mayPass = refusal ? refusal.retryable && refusal.retryWith !== "newKey" : error instanceof Unavailable;
    if (!mayPass || asked > longestPauseSeconds || failures >= this.#retries) throw error;
    await sleep(1000 * (asked + Math.min(0.1 * 2 ** failures, longestPauseSeconds) * (1 + Math.random() / 2)));
  }
}

export function unavailable(error: Error): never {
  throw new Unavailable(`The API did not answer: ${error.message}`, { cause: error.cause ?? error });
}

function leavesDoubt(error: unknown): boolean {
  if (error instanceof Refused) return error.code === "sandbox-api-unavailable";
  const code = error instanceof Error ? (error.cause as NodeJS.ErrnoException | undefined)?.code : undefined;
  return code !== "ECONNREFUSED" && code !== "ENOTFOUND";
}
