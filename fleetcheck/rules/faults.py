"""What can go wrong with a launch, as opposed to in it, and the exit status for each."""

STATUSES = {
    "tool-failed": 1,
    "invalid-request": 2,
    "prompt-not-delivered": 74,
    "result-not-written": 74,
    "staging-failed": 74,
    "sync-failed": 74,
    "timeout": 124,
    "image-missing": 125,
    "engine-start-failed": 126,
    "engine-lost": 126,
    "proxy-lost": 126,
    "harness-not-executable": 127,
}


class Fault(Exception):
    """A failure of the launcher's own. The detail names the cause and what to do about it."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
        self.status = STATUSES[reason]

    def __str__(self) -> str:
        """The fault line. The detail is pure ASCII, so it cannot drive a terminal."""
        import json

        return f"fleetcheck: fault={self.reason} detail={json.dumps(self.detail)}"


class Refused(Fault):
    """The request is at fault, and nothing was started."""

    def __init__(self, detail: str) -> None:
        super().__init__("invalid-request", detail)
