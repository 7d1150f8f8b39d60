"""Mutation testing of `fleetcheck.rules`: each small change must fail a test, or be listed here.

A mutant is tried in a forked pytest with the changed module in place, so no file is touched. The
wording of messages is not mutated.
"""

import ast
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from types import ModuleType

import hypothesis
import pytest

from .. import ROOT

LAUNCH = ["tests/launcher/test_rules.py"]
TESTS = {
    "addresses": ["tests/egress/test_addresses.py"],
    "faults": LAUNCH,
    "harnesses": LAUNCH,
    "hosts": ["tests/egress/test_hosts.py"],
    "outcome": LAUNCH,
    "request": LAUNCH,
    "tools": ["tests/tools/test_shapes.py"],
    "urls": ["tests/egress/test_hosts.py"],
}
# Mutants that behave as the original does, and why.
EQUIVALENT = {
    """Host = NewType("Host", str): 'Host' => 'HostX'""": "only a type's printed name",
    "_VISIBLE = bytes(range(0x21, 0x7F)): 127 => 128": "DEL has been refused before",
    "class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):: True => False": (
        "each subclass is frozen by itself"
    ),
}
SWAPS = {
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.RShift: [ast.LShift],
    ast.BitAnd: [ast.BitOr],
}


def replacements(node):
    match node:
        case ast.Constant(bool(value)):
            return [ast.Constant(not value)]
        case ast.Constant(int(value)):
            return [ast.Constant(value + 1)]
        case ast.Constant(str(value)) if " " not in value:
            return [ast.Constant(value + "X")]
        case ast.UnaryOp(ast.Not(), operand):
            return [operand]
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.Raise() | ast.Expr(ast.Call()):
            return [ast.Pass()]
    return [kind() for kind in SWAPS.get(type(node), ())]


def mutate(node):
    """Makes each change in place, yields its line and a description, and undoes it."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "exc") or isinstance(node, ast.JoinedStr):
            continue
        holder, keys = (
            (value, range(len(value))) if isinstance(value, list) else (vars(node), [field])
        )
        for key in keys:
            if isinstance(child := holder[key], ast.AST):
                for new in replacements(child):
                    before = ast.unparse(child if hasattr(child, "lineno") else node)
                    holder[key] = new
                    after = ast.unparse(new if hasattr(child, "lineno") else node)
                    yield getattr(child, "lineno", None) or node.lineno, f"{before} => {after}"
                    holder[key] = child
                yield from mutate(child)


def passes(name, source):
    signal.alarm(120)
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    os.chdir(ROOT)
    module = sys.modules[f"fleetcheck.rules.{name}"] = ModuleType(f"fleetcheck.rules.{name}")
    module.__package__ = "fleetcheck.rules"
    setattr(import_module("fleetcheck.rules"), name, module)
    exec(source, vars(module))
    hypothesis.settings.register_profile("mutants", phases=["explicit", "generate"], database=None)
    hypothesis.settings.load_profile("mutants")
    flags = ["-x", "--disable-plugin-autoload", "-pno:cacheprovider", "--assert=plain", "--tb=no"]
    sys.exit(pytest.main([*flags, *TESTS[name]]))


def survives(name, source):
    process = multiprocessing.get_context("forkserver").Process(target=passes, args=(name, source))
    process.start()
    process.join()
    return process.exitcode == 0


def run() -> Iterator[tuple[str, bool, str]]:
    multiprocessing.set_forkserver_preload([__name__])
    for name in TESTS:
        source = (ROOT / f"fleetcheck/rules/{name}.py").read_text()
        tree, lines = ast.parse(source), source.splitlines()
        mutants = [
            (f"{lines[line - 1].strip()}: {change}", ast.unparse(tree))
            for line, change in mutate(tree)
        ]
        if not survives(name, source):
            yield name, False, "the tests fail with no mutation"
            continue
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            fates = pool.map(partial(survives, name), [text for _, text in mutants])
            alive = [what for (what, _), lives in zip(mutants, fates, strict=True) if lives]
        unexplained = [what for what in alive if what not in EQUIVALENT]
        detail = f"{len(mutants)} mutants, {len(alive) - len(unexplained)} equivalent"
        yield name, not unexplained, "\n    ".join([detail, *unexplained])
