"""The process that carries out a launch, from the request to the result."""

import os
import signal
import sys
import time
from contextlib import ExitStack, suppress

from ..rules.faults import Fault, Refused
from ..rules.outcome import Ending, Result, classify
from ..rules.request import Request, validate
from . import inputs, staging
from .events import Events
from .plan import Plan, make_plan
from .site import survey
from .supervisor import Supervisor


def keep(request: Request, lifeline: int) -> Result:
    events = Events(lifeline)
    record = None
    try:
        if request.options.result is not None:
            from .record import open_record

            record = open_record(request)
        validate(request)
        ending = _launch(make_plan(request, survey(request)), events)
    except Fault as fault:
        ending = Ending(fault=fault)
    except inputs.Interrupted:
        ending = Ending()
    except UnicodeEncodeError as error:
        ending = Ending(fault=Refused(f"an option is not {error.encoding} text; set PYTHONUTF8=1"))
    except BrokenPipeError:  # nobody reads the plan
        ending = Ending(signal=int(signal.SIGPIPE))
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        detail = f"cannot prepare the launch: {error.strerror}{place}; check TMPDIR and its disk"
        ending = Ending(fault=Fault("staging-failed", detail))
    events.wait(0)
    result = classify(ending._replace(signal=ending.signal or events.signal))
    return record.write(result) if record else result


def _launch(plan: Plan, events: Events) -> Ending:
    request, options = plan.request, plan.options
    gateway = None
    if options.allow_host:
        from .gateway import Gateway

        gateway = Gateway(options)
    if plan.terminal is None:
        with suppress(OSError):
            os.setsid()  # out of reach of a SIGKILL for the caller's process group
    deadline = time.monotonic() + options.timeout if options.timeout else None
    charter = inputs.read_charter(request.charter, events, deadline) if request.charter else None
    if options.dry_run or options.debug:
        from .preview import describe

        if options.dry_run:
            print(describe(plan, indent=2), flush=True)
            return Ending()
        print("fleetcheck: debug: plan", describe(plan), file=sys.stderr, flush=True)
    prompt = inputs.read_prompt(request, events, deadline) if plan.prompt else None
    if prompt and charter and plan.charter is None:
        from .charter import SEPARATOR

        prompt = charter + SEPARATOR + prompt

    with ExitStack() as outer:
        staging.make_directories(plan, outer)
        syncs = []
        if options.sync_back and plan.home:
            from .sync import Sync

            for pair, target in zip(options.sync_back, plan.site.sync_targets, strict=True):
                syncs.append(Sync(pair, target, plan.home.host, events, outer))
                syncs[-1].seed(deadline)
        with ExitStack() as inner:
            staging.write_files(plan, prompt, charter, inner)
            for sync in syncs if plan.site.member else ():
                sync.start_afresh()
            events.wait(0)
            if events.signal:
                raise inputs.Interrupted
            ending = Supervisor(plan, events, gateway).run(prompt, deadline)
        failures = [failure for sync in syncs if (failure := sync.copy_back(options.grace))]
    if failures:
        return ending._replace(sync_fault=Fault("sync-failed", "; ".join(failures)))
    return ending
