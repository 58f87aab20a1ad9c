# An error in another thread does not fail the import.
@_host.foreign
class Thread:
    def __init__(self, *args, **keywords): ...


class Timer(Thread): ...
