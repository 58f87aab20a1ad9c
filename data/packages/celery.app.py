# after celery.app.base in celery 5 to 9
# The note on its command reads what the application was given.
def _keep_options(construct):
    def __init__(self, *arguments, **options):
        construct(self, *arguments, **options)
        self._given = options

    return __init__


Celery.__init__ = _keep_options(Celery.__init__)
del _keep_options
