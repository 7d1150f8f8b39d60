"""The pytest plugin: its options, the `launch` fixture, and each check's outcome.

It does nothing in a run that names no adapter and no check of the suite.
"""

import fcntl
import os
import pickle
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest

from . import cases
from .adapters import RUNTIMES, read_named
from .errors import Gap, NotClaimed, NotRun, UsageError, Violation
from .ledger import Entry, Ledger
from .report.findings import fields
from .report.model import Case, requirement_of
from .report.text import printable
from .requirements import REQUIREMENTS
from .rig.hosts import Egress
from .rig.launcher import Launcher
from .rig.prepare import Settings, prepare
from .rig.subject import Subject
from .rig.warden import Wardens

_SUBJECTS = pytest.StashKey[list[Subject]]()
_WARDENS = pytest.StashKey[Wardens]()
_LAUNCHER = pytest.StashKey[Launcher]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("fleetcheck").addoption
    add("--adapter", action="append", default=[], metavar="FILE", help="a launcher's adapter")
    add("--runtime", action="append", default=[], choices=RUNTIMES, help="the reference launcher")
    add("--only", action="append", default=[], metavar="SEL", help="a family, requirement or case")
    add("--skip", action="append", default=[], metavar="SEL", help="a family, requirement or case")
    add("--strict-should", action="store_true", help="a failed SHOULD fails the run too")
    add("--seed", type=int, default=0, help="for generated prompts, names and calls")
    add("--time-scale", type=float, default=1, help="multiply every time limit")
    add("--sudo", action="store_true", help="use sudo -n for the steps that need root")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "requirement(id, label, needs): a check of the contract")
    stack = ExitStack()
    config.add_cleanup(stack.close)
    if hasattr(config, "workerinput"):
        subjects = pickle.loads(config.workerinput["fleetcheck"])
    else:
        subjects = _prepare(config, stack)
    config.stash[_SUBJECTS] = subjects
    if subjects:
        config.stash[_WARDENS] = Wardens(subjects[0].scratch)
        stack.callback(config.stash[_WARDENS].dismiss)
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(subjects[0].own / "hypothesis"))


def _prepare(config: pytest.Config, stack: ExitStack) -> list[Subject]:
    """In the controller, before any worker starts."""
    option, start = config.option, config.invocation_params.dir
    given = (p for p in config.invocation_params.plugins or () if isinstance(p, Ledger))
    ledger = next(given, None)  # from `fleetcheck check`
    try:
        if ledger is None:
            own = Path(__file__).resolve().parent
            paths = ((start / arg.partition("::")[0]).resolve() for arg in config.args)
            default = not option.adapter and any(path.is_relative_to(own) for path in paths)
            named = read_named(option.adapter, option.runtime or ["local"] * default, start)
            if not named:
                return []
            ledger = Ledger(named, option.strict_should)
            config.pluginmanager.register(ledger)
        settings = Settings(option.seed, option.time_scale, option.sudo)
        ledger.subjects = prepare(stack, ledger.named, settings)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    return ledger.subjects


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: "pytest.Item") -> None:
    node.workerinput["fleetcheck"] = pickle.dumps(node.config.stash[_SUBJECTS])  # type: ignore[attr-defined]


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    subjects = metafunc.config.stash[_SUBJECTS]
    if subjects and {"subject", "launch"} <= set(metafunc.fixturenames):
        cases.parametrize(metafunc, subjects)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if subjects := config.stash[_SUBJECTS]:
        items[:], catalogues = cases.select(items, subjects, config.option.only, config.option.skip)
        # Under xdist only the workers collect. They all agree, so any one may tell the controller.
        mine = subjects[0].scratch / f"catalogue-{os.getpid()}"
        mine.write_bytes(msgspec.json.encode(catalogues))
        mine.replace(subjects[0].scratch / Ledger.CATALOGUE)


@pytest.fixture
def subject() -> Subject:
    pytest.fail("name the launcher under test: --adapter=FILE, or --runtime=local", pytrace=False)


@pytest.fixture
def launch(subject: Subject, request: pytest.FixtureRequest) -> Iterator[Launcher]:
    """Starts the launcher under test on a fake harness: `launch(Script(...), prompt=b"...")`."""
    if subject.obstacle:
        raise NotRun(subject.obstacle)
    with ExitStack() as stack:
        if subject.adapter.detached and not subject.adapter.setup:
            # Its daemon is some launch's descendant, and ends with it; so no other may be using it.
            fcntl.flock(stack.enter_context((subject.own / "turn").open("w")), fcntl.LOCK_EX)
        request.node.stash[_LAUNCHER] = Launcher(subject, request.config.stash[_WARDENS], stack)
        yield request.node.stash[_LAUNCHER]


@pytest.fixture
def egress(launch: Launcher, route: str) -> Egress:
    return Egress(launch, route)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    subject = cases.subject_of(item)
    id = cases.case_id(item, len(item.config.stash[_SUBJECTS]) > 1)
    if subject is None or id is None or (call.when != "call" and call.excinfo is None):
        return report
    error, launcher = call.excinfo and call.excinfo.value, item.stash.get(_LAUNCHER, None)
    case = Case(
        id,
        "pass",
        evidence=launcher.evidence if launcher else None,
        seconds=round(call.duration, 3),
    )
    if isinstance(error, Violation):
        case.outcome, case.expected, case.seen = "fail", error.expected, error.seen
        report.longrepr = _explain(case)
        if (
            REQUIREMENTS[requirement_of(id)].level == "SHOULD"
            and not item.config.option.strict_should
        ):
            report.outcome, report.wasxfail = "skipped", f"SHOULD {id}: {error}"
    elif isinstance(error, NotRun | NotClaimed):
        case.outcome = "not-run" if isinstance(error, NotRun) else "not-claimed"
        case.reason = str(error)
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, f"{case.outcome}: {error}")
    elif call.excinfo:
        case.outcome, case.reason = "error", str(call.excinfo.getrepr(style="native"))[-2000:]
    counted = launcher and call.when == "call"
    entry = Entry(
        subject.adapter.name,
        printable(case),
        is_gap=isinstance(error, Gap),
        launches=launcher.launches if launcher and counted else 0,
        seconds=launcher.seconds if launcher and counted else 0,
    )
    report.fleetcheck = msgspec.json.encode(entry).decode()  # type: ignore[attr-defined]
    return report


def _explain(case: Case) -> str:
    requirement = REQUIREMENTS[requirement_of(case.id)]
    lines = [f"{case.id}  {requirement.level}", requirement.sentence]
    return "\n".join(lines + [f"{label:9}{text}" for label, text in fields(case)])
