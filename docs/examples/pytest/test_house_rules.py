"""A team's own invariants, checked with the suite's fakes."""

from fleetcheck.pytest import Script


def test_no_permission_bypass(launch, harness):
    run = launch(Script(stdout=b"done\n"), harness=harness, prompt=b"Fix the build.")
    assert (run.status, run.stdout) == (0, b"done\n")
    assert not [arg for arg in run.told.argv if "dangerously" in arg]
