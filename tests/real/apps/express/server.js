const app = require("express")();

app.get("/api/health", (_, response) => response.json({ load: Math.random() }));
app.use("/api/users", require("./users"));
app.listen(39999, "127.0.0.1");
