"""driver.py CLAUDE [CHARTER] < prompt: the SDK as its documentation uses it, and no more."""

import sys
from pathlib import Path

import anyio
from claude_agent_sdk import ClaudeAgentOptions, ProcessError, ResultMessage, query


async def main(cli_path: str, charter: str | None = None) -> None:
    options = ClaudeAgentOptions(cli_path=cli_path)
    if charter:
        text = Path(charter).read_bytes().decode()
        options.system_prompt = {"type": "preset", "preset": "claude_code", "append": text}
    async for message in query(prompt=sys.stdin.buffer.read().decode(), options=options):
        if isinstance(message, ResultMessage):
            print(message.result, end="")


try:
    anyio.run(main, *sys.argv[1:])
except ProcessError as error:
    sys.exit(error.exit_code)
