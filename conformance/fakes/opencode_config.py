"""One layer of opencode's configuration: JSON with comments."""

from __future__ import annotations

import glob
import json
import os
import re

from .dialects import Intake, Refusal

_STRING = r'("(?:[^"\\]|\\.)*")'


def apply_layer(intake: Intake, text: bytes, path: str | None, agent: str | None) -> None:
    plain = re.sub(_STRING + r"|//[^\n]*|/\*[\s\S]*?\*/", r"\1", os.fsdecode(text))
    try:
        config = json.loads(re.sub(_STRING + r"|,(?=\s*[]}])", r"\1", plain))
        patterns = [os.path.expanduser(_with_variables(p)) for p in config.get("instructions", ())]
        agent = agent or config.get("default_agent", "build")
        prompt = _with_variables(config.get("agent", {}).get(agent, {}).get("prompt", ""))
    except (ValueError, AttributeError, TypeError) as error:
        raise Refusal(f"cannot load {path or 'OPENCODE_CONFIG_CONTENT'}: {error}") from None
    for pattern in patterns:
        directory, name = os.path.split(pattern)
        if os.path.isabs(pattern):  # only the last part of an absolute path is a pattern
            pattern = os.path.join(glob.escape(directory), name)
        for match in glob.glob(pattern, recursive=True):
            intake.read(match)
    for name in re.findall(r"\{file:([^}]+)\}", prompt):
        intake.read(os.path.join(os.path.dirname(path or ""), os.path.expanduser(name)), True)
    intake.instruct(prompt, path)


def _with_variables(text: str) -> str:
    return re.sub(r"\{env:([^}]+)\}", lambda match: os.environ.get(match[1], ""), text)
