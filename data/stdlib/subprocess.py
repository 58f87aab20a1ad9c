# Only the search for the program is modelled, and only in a start.
if _host.has_program:
    import os

    def run(*arguments, **options):
        _host.need_program(not os._started, *arguments, **options)
        os._started.append(None)
        return _host.unknown(*arguments, **options)

    call = check_call = check_output = run

    class Popen(_host.unknown):
        def __init__(self, *arguments, **options):
            run(*arguments, **options)
