import { Hono } from "hono";

export const users = new Hono().get("/", (context) =>
  context.json([{ id: crypto.randomUUID(), seen: new Date(), role: "admin" }]),
);
