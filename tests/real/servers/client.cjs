// Prints what the official TypeScript client gets from calculator.py: client.cjs legacy|modern URL-OR-COMMAND...
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(era, command, ...args) {
  const versionNegotiation = { mode: era === "legacy" ? "legacy" : "auto" };
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
  const isUrl = command.includes("://");
  await client.connect(isUrl ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }));
  const results = [
    client.getNegotiatedProtocolVersion(),
    await client.listTools(),
    await client.callTool({ name: "add", arguments: { a: 1, b: 1 } }),
    await client.readResource({ uri: "calculator://status" }),
    await client.getPrompt({ name: "explain", arguments: { topic: "1" } }),
    await client.callTool({ name: "add", arguments: { a: 20, b: 22 } }),
  ];
  console.log(JSON.stringify(results));
  await client.close();
}

main(...process.argv.slice(2));
