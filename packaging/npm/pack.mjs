// Packs one npm tarball for each binary, and the package that chooses among them.
//
//   node packaging/npm/pack.mjs OUT linux-x64=path/to/trapline darwin-arm64=…
//
// The installer that `dist` offers for npm downloads at install time, which fails with --ignore-scripts.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const cargo = readFileSync(join(root, "Cargo.toml"), "utf8");
const field = (name) => cargo.match(new RegExp(`^${name} = "(.+)"`, "m"))?.[1];
const [version, description, license, repository] = ["version", "description", "license", "repository"].map(field);
const [out, ...binaries] = process.argv.slice(2);

function pack(manifest, programName, program) {
  const folder = mkdtempSync(join(tmpdir(), "trapline-npm-"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ version, description, license, repository, ...manifest }));
  copyFileSync(program, join(folder, programName));
  chmodSync(join(folder, programName), 0o755);
  for (const file of ["README.md", "LICENSE"]) copyFileSync(join(root, file), join(folder, file));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(out)], { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

mkdirSync(out, { recursive: true });
const optionalDependencies = {};
for (const [platform, binary] of binaries.map((pair) => pair.split("="))) {
  if (!/^(linux|darwin|win32)-(x64|arm64)$/.test(platform)) throw new Error(`${platform} is no platform such as linux-x64`);
  const [os, cpu] = platform.split("-");
  const name = `trapline-${platform}`;
  pack({ name, os: [os], cpu: [cpu], preferUnplugged: true }, os === "win32" ? "trapline.exe" : "trapline", binary);
  optionalDependencies[name] = version;
}
const launcher = "trapline.cjs";
pack({ name: "trapline", bin: { trapline: launcher }, optionalDependencies }, launcher, join(root, "packaging/npm", launcher));
