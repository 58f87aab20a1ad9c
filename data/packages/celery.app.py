# after celery.app.base in celery 5 to 9
# The note on its command reads what the application was given.
def _keep_options(construct):
    def __init__(self, *arguments, **options):
        __init__.given = dict(options, include=tuple(options.get("include") or ()))
        construct(self, *arguments, **options)

    __init__.given = {}
    return __init__


Celery.__init__ = _keep_options(Celery.__init__)
del _keep_options
