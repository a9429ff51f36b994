// An agent's side of the API.
import { randomUUID } from "node:crypto";
import { Refused, UnknownOutcome } from "./errors.js";
import type { operations } from "./models.js";
import type { Action, Schemas } from "./schemas.js";
import { follow, type StreamEvent } from "./stream.js";
import { type Query, Transport } from "./transport.js";

export interface ClientOptions {
  /** Default: A4_API_URL, or else the local stack's. */
  url?: string;
  /** Default: A4_API_KEY. */
  key?: string;
  /** How often a request is tried again. Default 5. */
  retries?: number;
}

export interface ActOptions {
  /** Set it from your own records to be safe across restarts of your program. */
  idempotencyKey?: string;
  /** The longest to wait. The record that comes back may then not be done. */
  waitSeconds?: number;
  /** Called once if the action is held for the owner's approval, which can take an hour. The wait goes on. Default: a process warning. */
  onHeld?: (record: Schemas["Record"]) => void;
}

export type HistoryFilters = Omit<NonNullable<operations["get-history"]["parameters"]["query"]>, "cursor" | "idempotencyKey">;

// One request waits at most this long, which proxies allow.
const longestWaitSeconds = 30;

/** Holds an agent's key. */
export class Client {
  readonly #transport: Transport;

  constructor({ url = process.env.A4_API_URL || "http://127.0.0.1:8080", key = process.env.A4_API_KEY, retries = 5 }: ClientOptions = {}) {
    if (!key) throw new Error("Give an agent's key, or set A4_API_KEY.");
    this.#transport = new Transport(url, key, retries);
  }

  /** Lists the sandboxes that the agent is granted. */
  sandboxes(): AsyncGenerator<Schemas["Summary"]> {
    return items(this.#transport, "/v1/sandboxes", {});
  }

  /** Gives the sandbox of that name or id, else that of A4_SANDBOX, else the only one granted. */
  async sandbox(name = process.env.A4_SANDBOX): Promise<Sandbox> {
    if (name) return new Sandbox(this.#transport, name);
    const { items } = await this.#transport.request<Schemas["PageSummary"]>("/v1/sandboxes", { query: { limit: 2 } });
    if (items?.length !== 1) throw new Error(items?.length ? "Name a sandbox: several are granted." : "No sandbox is granted to this agent.");
    return new Sandbox(this.#transport, items[0].id);
  }

  /** Sends up to 100 actions, each under its own key, and gives each one's record or refusal. It is safe to repeat. */
  async actMany(actions: Schemas["BatchedAction"][], waitSeconds = longestWaitSeconds): Promise<Schemas["BatchOutcome"][]> {
    return (await this.#transport.request<{ outcomes: Schemas["BatchOutcome"][] }>("/v1/actions", { body: { actions }, waitSeconds })).outcomes;
  }
}

/** One wallet, as its agent sees it. */
export class Sandbox {
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, name: string) {
    this.#transport = transport;
    this.#path = `/v1/sandboxes/${segment(name)}`;
  }

  status(): Promise<Schemas["Detail"]> {
    return this.#transport.request(this.#path);
  }

  rules(detail?: string): Promise<Schemas["RulesGuide"]> {
    return this.#transport.request(`${this.#path}/rules`, { query: { detail } });
  }

  holdings(): Promise<Schemas["Holdings"]> {
    return this.#transport.request(`${this.#path}/holdings`);
  }

  account(address: string): Promise<Schemas["AccountView"]> {
    return this.#transport.request(`${this.#path}/accounts/${segment(address)}`);
  }

  derive(request: Schemas["DeriveRequest"]): Promise<Schemas["Derived"]> {
    return this.#transport.request(`${this.#path}/derive`, { body: request });
  }

  /** Says what the swap action would give now for the same arguments. */
  quote(swap: Schemas["SwapArgs"]): Promise<Schemas["Quote"]> {
    return this.#transport.request(`${this.#path}/quotes`, { body: swap });
  }

  token(mint: string): Promise<Schemas["Token"]> {
    return this.#transport.request(`${this.#path}/tokens/${segment(mint)}`);
  }

  /** Goes through the records, newest first, reading a page of `limit` at a time. */
  history(filters: HistoryFilters = {}): AsyncGenerator<Schemas["Record"]> {
    return items(this.#transport, `${this.#path}/actions`, filters);
  }

  /** Follows the sandbox from an event's id, or else from when the first event is asked for, until the signal aborts. */
  stream({ after = "", signal }: { after?: string; signal?: AbortSignal } = {}): AsyncGenerator<StreamEvent> {
    return follow(this.#transport, `${this.#path}/stream`, after, signal);
  }

  /** Says what an action would do, or throws the refusal that it would get. */
  preview(action: Action): Promise<Schemas["Preview"]> {
    return this.#transport.request(`${this.#path}/previews`, { body: action });
  }

  action(id: string, waitSeconds = 0): Promise<Schemas["Record"]> {
    return this.#transport.request(`${this.#path}/actions/${segment(id)}`, { waitSeconds });
  }

  /**
   * Runs an action once, however often its request is repeated, and waits until it is done.
   * A refusal is thrown. An action that failed on chain or expired is a record with that status.
   */
  async act(action: Action, { idempotencyKey: key = randomUUID(), waitSeconds = Infinity, onHeld = warnOfHold }: ActOptions = {}): Promise<Schemas["Record"]> {
    if (!/^\P{Cc}{1,128}$/u.test(key) || key !== key.trim()) {
      throw new Error("An idempotency key has 1 to 128 printable characters, with no space at either end.");
    }
    const deadline = performance.now() + waitSeconds * 1000;
    const timeLeft = (): number => Math.max(0, Math.min(longestWaitSeconds, (deadline - performance.now()) / 1000));
    let record = await this.#submit(action, key, timeLeft());
    for (let told = false; ; ) {
      if (record.status === "held" && !told) {
        told = true;
        onHeld(record);
      }
      if (isDone(record) || timeLeft() <= 0) break;
      record = await this.action(record.id, timeLeft()).catch((error: unknown) => {
        throw new UnknownOutcome(key, error);
      });
    }
    if (record.refusal) throw new Refused(record.refusal);
    return record;
  }

  async #submit(action: Action, key: string, waitSeconds: number): Promise<Schemas["Record"]> {
    let doubt = false;
    try {
      return await this.#transport.request(`${this.#path}/actions`, { body: action, key, waitSeconds, onDoubt: () => (doubt = true) });
    } catch (error) {
      // Once a try has gone unanswered, only a refusal that is recorded under the key says what became of it.
      const recorded = error instanceof Refused && error.refusal.actionId && error.refusal.retryWith !== "sameKey";
      throw doubt && !recorded ? new UnknownOutcome(key, error) : error;
    }
  }
}

/** Whether the status is final and, for a landing, its transaction has been read. */
function isDone({ status, networkFeeLamports }: Schemas["Record"]): boolean {
  return status === "landed" || status === "failed" ? networkFeeLamports != null : status === "rejected" || status === "expired";
}

function warnOfHold({ id, warnings }: Schemas["Record"]): void {
  process.emitWarning(`Action ${id} is held. ${warnings?.join(" ") ?? ""}`);
}

/** Keeps a name within its own part of a path. No name or id is made of dots alone. */
function segment(name: string): string {
  if (/^[. ]*$/.test(name)) throw new Error(`"${name}" is neither a name nor an id.`);
  return encodeURIComponent(name);
}

async function* items<Item>(transport: Transport, path: string, query: Query): AsyncGenerator<Item> {
  let cursor: string | null = null;
  do {
    const page: { items: Item[]; nextCursor: string | null } = await transport.request(path, { query: { ...query, cursor } });
    yield* page.items;
    cursor = page.nextCursor;
  } while (cursor);
}
