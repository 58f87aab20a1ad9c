# after hypercorn.__main__ in hypercorn 0.10 to 9
# It takes the application as [MODE:]MODULE[:NAME], where a path may stand for the module.
def main(sys_args=None):
    import os
    import sys

    switches = "-D --daemon --debug --reload -h --help"
    options, operands = _host.options(sys_args or sys.argv[1:], switches, {"-k": "--worker-class"})
    if not operands:
        return
    _host.import_module(
        f"hypercorn.{options.get('--worker-class', ['asyncio'])[-1].replace('uvloop', 'asyncio')}.run"
    )
    module, _, name = operands[0].removeprefix("asgi:").removeprefix("wsgi:").partition(":")
    folder, module = os.path.split(os.path.abspath(module.removesuffix(".py")))
    sys.path.insert(0, folder)
    _host.application(
        f"{module}:{name or 'app'}", f"Cannot load application from '{operands[0]}', application not found."
    )


if __name__ == "__main__":
    main()
