# after django.core.asgi in django 2 to 99
# The handler imports the middleware, and its first request the URLs.
def get_asgi_application():
    django.setup(_serves=True)
    return _host.unknown
