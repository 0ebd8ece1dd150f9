#!/usr/bin/env node
// Runs the binary of the package that npm chose for this platform.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const platform = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "trapline.exe" : "trapline";

function binary() {
  try {
    return require.resolve(`trapline-${platform}/${name}`);
  } catch {
    console.error(`error: the package trapline-${platform} is not installed`);
    console.error("next: install again without --omit=optional; if there is no such package, build with cargo install");
    process.exit(2);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
// Trapline must get these, to end the servers that it started.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => {
  console.error(`error: Trapline cannot be started: ${error.message}`);
  process.exit(2);
});
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
