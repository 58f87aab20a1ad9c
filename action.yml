name: hostfit gate
description: Stop a release whose wheels will not load where they are meant to
inputs:
  paths:
    description: Wheels or folders, one on each line
    default: dist
  policy:
    description: The policy file. By default hostfit.toml or pyproject.toml is searched for
    default: ""
  sarif:
    description: Also write a SARIF report to this file
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        HOSTFIT_PATHS: ${{ inputs.paths }}
        HOSTFIT_POLICY: ${{ inputs.policy }}
        HOSTFIT_SARIF: ${{ inputs.sarif }}
      run: '"$GITHUB_ACTION_PATH/tools/github-action"'
