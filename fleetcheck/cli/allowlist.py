"""The allow-list of `decide` and `proxy`: rules from flags and from files."""

import argparse

from ..rules.faults import Refused
from ..rules.hosts import Rules
from .parser import Parser
from .text_file import read_text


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
        for number, line in enumerate(read_text("rules file", path, 16 << 20).split("\n"), 1):
            # A comment starts a word, so that `a.test#b.test` is a bad rule and not `a.test`.
            rule = f" {line}".replace("\t", " ").partition(" #")[0].strip()
            try:
                if rule:
                    rules.add(rule)
            except Refused as problem:
                raise Refused(f"{path}, line {number}: {problem.detail}") from None
    return rules
