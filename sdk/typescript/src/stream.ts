// A stream of events that resumes by itself.
import { Refused, Unavailable } from "./errors.js";
import type { Schemas } from "./schemas.js";
import { type Transport, unavailable } from "./transport.js";

/** One change. Pass its id as `after` to carry on from it. After a reset, read history for what was missed. */
export type StreamEvent = { id: string } & (
  | { name: "action" | "finalized"; action: Schemas["Record"] }
  | { name: "sandbox"; sandbox: Schemas["Summary"] }
  | { name: "reset" }
);

// The server sends a heartbeat every 15 seconds, so a longer silence is a dead connection.
const silenceMs = 45_000;

export async function* follow(transport: Transport, path: string, after: string, signal?: AbortSignal): AsyncGenerator<StreamEvent> {
  for (let failures = 0; ; failures++) {
    let ended: unknown = new Unavailable("The stream ended.");
    try {
      for await (const { event: name, id, data } of blocks(transport, path, after, signal)) {
        if (name === "error") throw new Refused(JSON.parse(data));
        after = id ?? after;
        failures = 0;
        if (name === "action" || name === "finalized") yield { name, id: after, action: JSON.parse(data) };
        else if (name === "sandbox") yield { name, id: after, sandbox: JSON.parse(data) };
        else if (name === "reset") yield { name, id: after };
      }
    } catch (error) {
      ended = error;
    }
    if (signal?.aborted) return;
    await transport.pauseOrThrow(ended, failures);
  }
}

// Parsers of server-sent events drop a block with no data, and with it the heartbeat's id that resuming needs.
async function* blocks(transport: Transport, path: string, after: string, signal?: AbortSignal): AsyncGenerator<Record<string, string>> {
  const connection = new AbortController();
  const guarded = <T>(step: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => connection.abort(), silenceMs);
    return step.finally(() => clearTimeout(timer));
  };
  try {
    const headers = { Accept: "text/event-stream", ...(after && { "Last-Event-ID": after }) };
    const response = await guarded(transport.open(path, headers, AbortSignal.any([connection.signal, ...(signal ? [signal] : [])])));
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { value, done } = await guarded(reader.read().catch(unavailable));
      if (done) return;
      const whole = (rest + value).split("\n\n");
      rest = whole.pop()!;
      for (const block of whole) yield Object.fromEntries([...block.matchAll(/(?:^|\n)(\w+): ([^\n]*)/g)].map(([, field, text]) => [field, text]));
    }
  } finally {
    connection.abort();
  }
}
