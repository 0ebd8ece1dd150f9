"""A server on the official Python SDK, in any version: calculator.py [--modified] [PORT]."""

import sys

try:
    from mcp.server.mcpserver import MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server

server = Server("calculator")

if "--modified" in sys.argv:

    @server.tool(name="add")
    def add_whole(a: int, b: int) -> dict[str, float]:
        """Add two numbers."""
        return {"total": a + b}

else:

    @server.tool()
    def add(a: float, b: float) -> dict[str, float]:
        """Add two numbers."""
        return {"sum": a + b}


@server.resource("calculator://status")
def status() -> str:
    return "ready"


@server.prompt()
def explain(topic: str) -> str:
    return f"Explain {topic}"


if sys.argv[-1].isdigit():
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[-1]))
else:
    server.run()
