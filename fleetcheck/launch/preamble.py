"""What the shim does before it becomes the harness."""

from typing import TYPE_CHECKING

from . import shim
from .plan import Plan

if TYPE_CHECKING:
    from .gateway import Gateway

# An engine's own configuration can add these to a container.
PROXY_VARIABLES = " ".join(
    f"{kind}_PROXY {kind.lower()}_proxy" for kind in ("HTTP", "HTTPS", "FTP", "ALL", "NO")
)


def steps(plan: Plan, gateway: "Gateway | None") -> list[str]:
    found = [f"unset {PROXY_VARIABLES}"]
    if gateway:
        found.append(shim.require(gateway.step(plan.files.seen), "gateway"))
    if plan.charter:
        # Harnesses run on in silence without a charter that they cannot read.
        from .charter_staging import charter_files

        for name in charter_files(plan):
            path = shim.quote((plan.charter / name).seen)
            found.append(shim.require(f"(: <{path}) 2>/dev/null", "charter"))
    if plan.prompt == "stdin":
        found.append(shim.READ_PROMPT)
    return [*found, shim.export(plan.env)]
