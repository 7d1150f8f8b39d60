name: fleetcheck
description: Check a coding-agent launcher against the launcher contract
branding:
  icon: check-circle
  color: green

inputs:
  adapters:
    description: The adapter files, one a line
    default: fleetcheck.toml
  baseline:
    description: A file of known failures
    default: ""
  report:
    description: The folder for report.json, junit.xml, summary.md and index.html
    default: fleetcheck-report
  args:
    description: More options for `fleetcheck check`, split at white space, with no quoting
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false  # the launcher keeps the job's own Python
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_ADAPTERS: ${{ inputs.adapters }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_ARGS: ${{ inputs.args }}
