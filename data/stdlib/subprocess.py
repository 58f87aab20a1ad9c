# Only the search for the program, and the sources that it may make, are modelled, and only in a start.
if _host.has_program:
    import os

    def run(*arguments, **options):
        _host.need_program(not os._started, *arguments, **options)
        os._started.append(None)
        os._may_make_sources(arguments[0] if arguments else options.get("args"))
        return _host.unknown(*arguments, **options)

    call = check_call = check_output = run

    class Popen(_host.unknown):
        def __init__(self, *arguments, **options):
            run(*arguments, **options)
