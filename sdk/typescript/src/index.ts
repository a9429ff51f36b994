// An agent's client for Paddock. Answers are the API's JSON, typed in Schemas.
export { Client, Sandbox, type ActOptions, type ClientOptions, type HistoryFilters } from "./client.js";
export { Refused, Unavailable, UnknownOutcome } from "./errors.js";
export type { Action, Schemas } from "./schemas.js";
export type { StreamEvent } from "./stream.js";
export { verifyWebhook, type WebhookEvent } from "./webhooks.js";
