"""The allow-list of `decide` and `proxy`: rules from flags and from files."""

import argparse

from ..rules.faults import Refused
from ..rules.hosts import Rules
from .parser import Parser

MAX_FILE = 16 * 1024 * 1024  # characters


def add_rule_options(parser: Parser) -> None:
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="RULE",
        help="name, *.name or an address, with :port unless 80 and 443; repeatable",
    )
    parser.add_argument(
        "--rules-file",
        action="append",
        default=[],
        metavar="FILE",
        help="one rule a line, in UTF-8; # starts a comment; repeatable",
    )


def load_rules(options: argparse.Namespace) -> Rules:
    rules = Rules(options.allow_host)
    for path in options.rules_file:
        for number, line in enumerate(_read(path).split("\n"), 1):
            # A comment starts a word, so that `a.test#b.test` is a bad rule and not `a.test`.
            rule = f" {line}".replace("\t", " ").partition(" #")[0].strip()
            try:
                if rule:
                    rules.add(rule)
            except Refused as problem:
                raise Refused(f"{path}, line {number}: {problem.detail}") from None
    return rules


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE + 1)
    except OSError as error:
        raise Refused(f"cannot read the rules file {path}: {error.strerror}") from None
    except UnicodeError:
        raise Refused(f"the rules file {path} is not UTF-8; save it as UTF-8") from None
    if len(text) > MAX_FILE:
        raise Refused(f"the rules file {path} has more than {MAX_FILE} characters")
    return text
