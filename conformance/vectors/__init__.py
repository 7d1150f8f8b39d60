"""Language-neutral test vectors."""

import json
from pathlib import Path
from typing import Any


def load(name: str) -> list[dict[str, Any]]:
    cases: list[dict[str, Any]] = json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())[
        "cases"
    ]
    return cases
