"""Prints what the official Python client gets from calculator.py: client.py legacy|modern URL-OR-COMMAND..."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters

ERA, PROGRAM, *ARGUMENTS = sys.argv[1:]


async def main():
    server = PROGRAM if "://" in PROGRAM else StdioServerParameters(command=PROGRAM, args=ARGUMENTS)
    async with Client(server, mode="legacy" if ERA == "legacy" else "auto") as client:
        results = [
            await client.list_tools(),
            await client.call_tool("add", {"a": 1, "b": 1}),
            await client.read_resource("calculator://status"),
            await client.get_prompt("explain", {"topic": "1"}),
            await client.call_tool("add", {"a": 20, "b": 22}),
        ]
        print(json.dumps([client.protocol_version, *(result.model_dump(by_alias=True) for result in results)]))


asyncio.run(main())
