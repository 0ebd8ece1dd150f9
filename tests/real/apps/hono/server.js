import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { users } from "./users.js";

const app = new Hono().basePath("/api");
app.get("/health", (context) => context.json({ load: Math.random() }));
app.route("/users", users);
serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 39999 });
