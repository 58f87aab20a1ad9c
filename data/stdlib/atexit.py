# What is registered runs after the import, so it cannot fail it.
def register(function, *args, **keywords):
    return function
