"""Why a harness never started, as a fault that says what to do next."""

from ..rules.faults import Fault, Refused
from ..rules.request import ENGINES
from .plan import Plan

_CHECK_PROGRAM = "check that it is on PATH, has its run bit, and that its interpreter exists"
_ADVICE = {
    "sudo": "allow the caller to run commands as the member with no password",
    "bwrap": "it needs user namespaces, and a member must reach the working directory",
}


def not_spawned(plan: Plan, error: OSError) -> Fault:
    problem = f"cannot run {plan.argv[0]}: {error.strerror}"
    if plan.shimmed:
        return Fault("engine-start-failed", f"{problem}; install it, on PATH")
    return Fault("harness-not-executable", f"{problem}; {_CHECK_PROGRAM}")


def not_started(plan: Plan, complaint: str | None) -> Fault:
    """The shim complained, or was never heard from."""
    if complaint == "exec":
        return Fault("harness-not-executable", f"cannot run {plan.command[0]}; {_CHECK_PROGRAM}")
    if complaint == "charter":
        return Refused(
            f"{plan.spec.account.name} cannot read the charter under --worktree-root: it must "
            "be in the --worktree-group, and able to pass through the root and its parents"
        )
    if complaint == "gateway":
        return Fault("engine-start-failed", "could not open the proxy's port in the sandbox")
    if plan.options.runtime in ENGINES:
        from ..runtimes import container

        return container.diagnose(plan.options)
    starters = [name for name in (plan.argv[0], plan.options.runtime) if name in _ADVICE]
    advice = "; ".join(f"{name}: {_ADVICE[name]}" for name in dict.fromkeys(starters))
    return Fault(
        "engine-start-failed",
        f"the start failed, as it says above; {advice or 'the member must be able to run /bin/sh'}",
    )
