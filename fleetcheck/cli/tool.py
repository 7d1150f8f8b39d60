"""`fleetcheck tool`: one JSON call in, one JSON result out."""

import json
import sys

from ..launch.record import Record, open_record
from ..rules.faults import Fault, Refused
from ..rules.outcome import Ending, Result, classify
from ..rules.request import Options, Request
from ..rules.tools import MAX_CALL, parse_call
from ..tools.answer import Answer
from ..tools.broker import carry_out
from ..tools.signals import Signalled
from ..tools.toolkit import DryRun
from .lines import answer_lines
from .options import add_launch_options, launch_options
from .parser import Parser


def main(argv: list[str]) -> int:
    parser = Parser(
        "tool",
        'Read one call from stdin, such as {"tool": "read_file", "args": {"path": "README.md"}},'
        " vet it, run it, and print one JSON result. The tools: read_file{path},"
        " write_file{path, content}, shell{command, cwd?}, http_fetch{url}.",
        "fleetcheck tool [OPTIONS] < CALL",
    )
    parser.add_argument(
        "--parse-only",
        choices=["broker", "toolkit"],
        help="run nothing: read a call a line, and say whether that side accepts its shape",
    )
    add_launch_options(parser)
    parsed = parser.parse_args(argv)
    if parsed.parse_only:
        # The toolkit works on the value that the broker parsed, so either side's parser is this.
        answer_lines(_verdict, MAX_CALL)
        return 0
    return _serve(launch_options(parsed))


def _verdict(line: bytes) -> str:
    try:
        parse_call(line)
    except Refused:
        return "refuse"
    return "accept"


def _serve(options: Options) -> int:
    record = open_record(Request(options))
    answer = Answer()
    fault = None
    try:
        carry_out(parse_call(sys.stdin.buffer.read(MAX_CALL + 1)), options, answer)
    except DryRun as plan:
        print(plan, end="")
        return 0
    except Fault as caught:
        fault = caught
    except Signalled as signalled:
        result = classify(Ending(signal=signalled.args[0]))
        return (record.write(result) if record else result).status
    if record:
        fault = _write_record(record, answer, fault)
    fields = {"ok": fault is None, **answer.fields}
    if answer.denied_hosts:
        fields["denied_hosts"] = answer.denied_hosts
    if fault:
        fields |= {"fault": fault.reason, "detail": fault.detail}
        print(fault, file=sys.stderr)
    print(json.dumps(fields))
    return fault.status if fault else 0


def _write_record(record: Record, answer: Answer, fault: Fault | None) -> Fault | None:
    """--result describes the call, of which the launch is only a part."""
    result = Result(0, answer.command_status, None, None, None, answer.denied_hosts)
    if fault:
        result = result._replace(status=fault.status, fault=fault.reason, detail=fault.detail)
    written = record.write(result)
    return fault if written == result else Fault(str(written.fault), str(written.detail))
