"""A server on the official Python SDK 2 that sends notifications: notifier.py [PORT]."""

import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("notifier")


@server.resource("note://one")
def note() -> str:
    return "A note"


@server.tool()
async def touch(context: Context) -> str:
    await context.notify_resource_updated("note://one")
    await context.notify_tools_changed()
    return "Touched"


@server.tool()
async def work(context: Context) -> str:
    await context.info("Working")
    for step in (1, 2):
        await context.report_progress(step, 2)
    return "Done"


if sys.argv[-1].isdigit():
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[-1]))
else:
    server.run()
