"""What a tool call comes to."""

from ..rules.faults import Fault

MAX_OUTPUT = 1024 * 1024  # bytes of a file, a body, or each of a command's streams


class ToolFailed(Fault):
    """The call was allowed and tried, and did not work: no such file, no such server."""

    def __init__(self, detail: str) -> None:
        super().__init__("tool-failed", detail)


class Answer:
    """Filled in as the call goes, so that a fault keeps what came before it."""

    def __init__(self) -> None:
        self.fields: dict[str, object] = {}
        self.denied_hosts: list[str] = []
        self.command_status: int | None = None

    def add_output(self, **outputs: bytes) -> None:
        """Readers keep one byte past the cap, to show that there was more."""
        for name, data in outputs.items():
            self.fields[name] = data[:MAX_OUTPUT].decode(errors="replace")
        self.fields["truncated"] = any(len(data) > MAX_OUTPUT for data in outputs.values())
