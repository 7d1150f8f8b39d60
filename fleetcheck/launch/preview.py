"""The plan for `--dry-run` and `--debug`. Variables appear by name only."""

import json

from .plan import Plan


def describe(plan: Plan, indent: int | None = None) -> str:
    facts = {
        "runtime": plan.options.runtime,
        "command": plan.command,
        "argv": plan.argv,
        "workdir": plan.site.workdir,
        "user": f"{plan.spec.account.uid}:{plan.spec.account.gid}",
        "prompt": plan.prompt,
        "charter_directory": plan.charter.host if plan.charter else None,
        "variables": sorted(plan.env),
        "secrets": list(plan.options.secret),
        "allow_host": list(plan.options.allow_host),
        "sync_back": list(plan.options.sync_back),
        "timeout": plan.options.timeout,
    }
    return json.dumps(facts, indent=indent)
