# Both hooks run the hostfit on PATH, since pre-commit would otherwise compile it for each new revision.
# Your own `args` replace the default, so give the path again: args: [., --target, "ubuntu:22.04"]
- id: hostfit-check
  name: hostfit check
  description: Predict whether the project, or the image of its Dockerfile, will start
  language: system
  entry: hostfit check
  args: [.]
  pass_filenames: false
  files: &what-is-read |
    (?xi)
    \.(py|sh|toml|lock|whl|hostfit|dockerignore|containerignore)$
    | (docker|container)file[^/]*$
    | (requirements|constraints).*\.(txt|in)$
    | (environment|conda-lock)[^/]*\.ya?ml$
    | (^|/)(Pipfile|setup\.cfg|\.python-version)$

- id: hostfit-gate
  name: hostfit gate
  description: Hold the project to the targets, limits and waivers of hostfit.toml
  language: system
  entry: hostfit gate
  args: [.]
  pass_filenames: false
  files: *what-is-read
