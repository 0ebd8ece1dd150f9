const router = require("express").Router();

router.get("/", (_, response) => response.json([{ id: crypto.randomUUID(), seen: new Date(), role: "admin" }]));

module.exports = router;
