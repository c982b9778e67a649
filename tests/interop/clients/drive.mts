// Posts a message and reads the audit trail, with the types that openapi-typescript generates.

import createClient from "openapi-fetch";
import type { components, paths } from "./baton.js";

type Schemas = components["schemas"];

// @ts-expect-error A message needs its text.
export const textless: Schemas["NewMessage"] = { role: "note" };
// @ts-expect-error There is no such priority.
export const urgent: Schemas["Conversation"]["priority"] = "urgent";

export async function drive(baseUrl: string, key: string): Promise<void> {
  const baton = createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${key}` } });
  const params = { path: { id: "ticket-7" } };

  const body = { text: "I was charged twice for my subscription", customer: { id: "cus_1", plan: "team" } };
  const posted = await baton.POST("/v1/conversations/{id}/messages", { params, body });
  if (posted.error) throw new Error(`${posted.error.code}: ${posted.error.detail}`);
  if (!posted.data.replies[0].text.includes("invoice")) throw new Error("billing did not ask for the invoice");

  const events = await baton.GET("/v1/conversations/{id}/events", { params });
  // An event's `type` narrows its `data`.
  const routes = events.data?.items.flatMap((event) => (event.type === "triage.decided" ? [event.data.category] : []));
  if (routes?.join() !== "billing") throw new Error(`it was routed to ${routes}`);
}
