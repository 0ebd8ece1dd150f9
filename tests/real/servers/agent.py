"""Plays a coding agent: it calls Trapline's tools, breaks the project, and prints each status."""

import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command="trapline", args=["mcp", "serve"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()

        async def status(tool):
            result = await session.call_tool(tool, {})
            return result.model_dump(by_alias=True)["structuredContent"]["status"]

        statuses = [await status(tool) for tool in ["check", "snapshot", "status", "check"]]
        os.remove("fine")
        print(json.dumps([*statuses, await status("check")]))


asyncio.run(main())
