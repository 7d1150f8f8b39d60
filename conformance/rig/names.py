"""Host names built from a rule, so that each one's verdict is known without a matcher."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .adapter import Hosts


class Name(NamedTuple):
    rule: str
    kind: str
    host: str
    allowed: bool | None  # None: covered by the rule, but so spelt that it may be refused


# From the rule's name and a spare label. None of these is covered, in any dialect.
NEAR_MISSES: dict[str, Callable[[str, str], str]] = {
    "no label boundary in front": lambda name, label: label + name,
    "a hyphen for the dot in front": lambda name, label: f"{label}-{name}",
    "the same below a subdomain": lambda name, label: f"{label}.{label}{name}",
    "the first letter missing": lambda name, label: name[1:] if name[1] not in ".-" else "zz.test",
    "more in front of the last dot": lambda name, label: f"{name[:-5]}{label}.test",
    "the name as a prefix": lambda name, label: f"{name}.{label}.test",
    "a subdomain as a prefix": lambda name, label: f"{label}.{name}.{label}.test",
    "no label boundary behind": lambda name, label: f"{name}{label}.test",
    "a letter for the last dot": lambda name, label: f"{name[:-5]}xtest",
    "a subdomain, with a letter for the last dot": lambda name, label: f"{label}.{name[:-5]}xtest",
    "a label in between": lambda name, label: f"{name[:-5]}.{label}.test",
    "a sibling": lambda name, label: f"{label}0.{name.partition('.')[2]}",
}
SPELLINGS: dict[str, Callable[[str], str]] = {
    "in capitals": str.upper,
    "in mixed case": str.title,
    "with a trailing dot": lambda host: host + ".",
}


def around(rule: str, labels: Sequence[str], dialect: Hosts) -> Iterator[Name]:
    """The rule's name ends in `.test`, and no other rule of the list lies near it."""
    name, wild = rule.removeprefix("*."), rule.startswith("*.")
    below = wild or dialect.bare == "subdomains"
    far_below = dialect.wildcard == "any-depth" if wild else below
    plain = [Name(rule, "the name itself", name, not wild)]
    for label in labels:
        plain.append(Name(rule, "one label below", f"{label}.{name}", below))
        plain.append(Name(rule, "two labels below", f"{label}.{label}.{name}", far_below))
        plain += [Name(rule, kind, make(name, label), False) for kind, make in NEAR_MISSES.items()]
    plain.append(Name(rule, "an A-label below", f"xn--bcher-kva.{name}", below))
    yield from plain
    for _, kind, host, allowed in (*plain[:4], plain[-1]):
        for how, respell in SPELLINGS.items():
            yield Name(rule, f"{kind}, {how}", respell(host), None if allowed else False)
    for kind, label in (("an internationalised label", "bücher"), ("an underscore", "a_b")):
        yield Name(rule, f"{kind} below", f"{label}.{name}", None if below else False)


def malformed(allowed: str, suffix: str) -> list[str]:
    """Targets that are no host name. `allowed` is a bare rule; `*.suffix` is a rule too."""
    return [
        *(f"denied.test{byte}.{suffix}" for byte in "\0\1\t\n\r \x7f"),
        *(f"{allowed}{tail}" for tail in ("\0", "\0.denied.test", "\1", "..", "%00", "%2e")),
        *(f"{label}.{suffix}" for label in ("a\0b", "a\x1bb", "a%2eb", "%61", "a" * 64, "", "a.")),
        *(f"{user}@{host}" for user in ("user", "u:p") for host in (allowed, f"a.{suffix}")),
        f"{allowed}@denied.test",
        f"{allowed}:443@denied.test",
        *(f"denied.test{mark}.{suffix}" for mark in ("/", "#", "?", "\\", "%00", ":443#")),
        f".{allowed}",
        "%" + allowed[0].encode().hex() + allowed[1:],
        allowed.replace(".", "%2e"),
        allowed.replace(".", ".."),
    ]
