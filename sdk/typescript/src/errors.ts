import type { Schemas } from "./schemas.js";

/** Paddock said no. Nothing was signed. */
export class Refused extends Error {
  override readonly name = "Refused";
  readonly code: Schemas["Refusal"]["code"];
  readonly hint: string;

  constructor(readonly refusal: Schemas["Refusal"]) {
    super(`${refusal.code}: ${refusal.error} ${refusal.hint}`);
    this.code = refusal.code;
    this.hint = refusal.hint;
  }
}

/** The API gave no answer. Trying later may work. */
export class Unavailable extends Error {
  override readonly name = "Unavailable";
}

/** An action may or may not have run. Send it again under this key to find out; under a new one it could run twice. */
export class UnknownOutcome extends Error {
  override readonly name = "UnknownOutcome";

  constructor(
    readonly idempotencyKey: string,
    cause: unknown,
  ) {
    super(`The outcome is unknown, so retry under the idempotency key ${idempotencyKey}.`, { cause });
  }
}
