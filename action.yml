name: hostfit gate
description: Stop a release whose wheels, project or image will not start where it is meant to
inputs:
  paths:
    description: To gate under the policy. Wheels, folders or patterns such as dist/*.whl, one on each line. By default dist
    default: ""
  policy:
    description: The policy file. By default hostfit.toml or pyproject.toml is searched for
    default: ""
  check:
    description: To check instead, with no policy. A project's folder, a Dockerfile, an image archive or docker://NAME
    default: ""
  targets:
    description: The targets of `check`, one on each line. By default the image itself, or else the runner
    default: ""
  options:
    description: Further options of the command, one on each line with its value and no quotes, such as --cpu haswell
    default: ""
  sarif:
    description: Also write a SARIF report to this file
    default: ""
  wheel:
    description: A wheel of hostfit, as a path, a pattern or a URL. Without one it is built once, and cached
    default: ""
runs:
  using: composite
  steps:
    - id: sources
      if: inputs.wheel == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$(find CMakeLists.txt pyproject.toml cmake data include python src /etc/os-release -xtype f -print0 |
          sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=hostfit-$RUNNER_ARCH-${sum%% *}" >>"$GITHUB_OUTPUT"
    - if: inputs.wheel == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/hostfit-wheel
        key: ${{ steps.sources.outputs.key }}
    - shell: bash
      env:
        HOSTFIT_PATHS: ${{ inputs.paths }}
        HOSTFIT_POLICY: ${{ inputs.policy }}
        HOSTFIT_CHECK: ${{ inputs.check }}
        HOSTFIT_TARGETS: ${{ inputs.targets }}
        HOSTFIT_OPTIONS: ${{ inputs.options }}
        HOSTFIT_SARIF: ${{ inputs.sarif }}
        HOSTFIT_WHEEL: ${{ inputs.wheel }}
        HOSTFIT_WHEEL_CACHE: ${{ runner.temp }}/hostfit-wheel
      run: '"$GITHUB_ACTION_PATH/tools/github-action"'
