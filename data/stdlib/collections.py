OrderedDict = dict


def namedtuple(name, fields, **options):
    names = fields.replace(",", " ").split() if isinstance(fields, str) else fields

    def make(*values, **named):
        given = dict(zip(names, values), **named)
        return _host.named_tuple(**{field: given.get(field, _host.unknown) for field in names})

    return make if _host.is_true(len(names) > 0) else _host.unknown
