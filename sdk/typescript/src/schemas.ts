import type { components } from "./models.js";

/** Every type of the API, by its name in the OpenAPI document. */
export type Schemas = components["schemas"];

/** What an agent can ask for. */
export type Action = Schemas["TypedAction"];
