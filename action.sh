#!/usr/bin/env bash
# The step of action.yml: install this copy of fleetcheck outside the workspace, and run the gate.
# Inputs come as variables, so that no value is ever read as shell code.
set -euo pipefail

adapters=()
while read -r line; do
    if [[ -n $line ]]; then adapters+=("$line"); fi
done <<<"${INPUT_ADAPTERS//$'\r'/}"
if [[ ${#adapters[@]} -eq 0 ]]; then
    # With none, the gate would check the reference launcher instead, and be green.
    echo "fleetcheck: the input 'adapters' is empty; name your adapter file" >&2
    exit 2
fi

options=(--sudo)
if [[ -n $INPUT_REPORT ]]; then options+=("--report=$INPUT_REPORT"); fi
if [[ -n $INPUT_BASELINE ]]; then options+=("--baseline=$INPUT_BASELINE"); fi
set -f # a case such as exit.signal[SIGKILL] is not a pattern
# shellcheck disable=SC2206
options+=(${INPUT_ARGS//$'\r'/})

venv=$RUNNER_TEMP/fleetcheck-venv
"$INPUT_PYTHON" -I -m venv "$venv"
"$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
exec "$venv/bin/fleetcheck" check "${options[@]}" -- "${adapters[@]}"
