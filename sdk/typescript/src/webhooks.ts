import { Webhook } from "standardwebhooks";
import type { Schemas } from "./schemas.js";

export interface WebhookEvent {
  type: string;
  timestamp: string;
  data: { sandboxId: string; sandboxName: string; walletAddress: string; action?: Schemas["Record"]; reason?: string };
}

/** Gives the event in an unparsed body. It throws if the signature is wrong, or more than five minutes old. */
export function verifyWebhook(secret: string, body: string | Buffer, headers: Headers | NodeJS.Dict<string | string[]>): WebhookEvent {
  const plain = headers instanceof Headers ? Object.fromEntries(headers) : (headers as Record<string, string>);
  return new Webhook(secret).verify(body, plain) as WebhookEvent;
}
