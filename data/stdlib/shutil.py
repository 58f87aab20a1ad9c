# Only what a copy makes is modelled, and only in a start.
if _host.has_program:
    import os

    def copy(src, dst, *rest, **options):
        is_into_folder = _host.is_true(_host.isdir(dst))
        _host.may_make(_host.join(dst, os.path.basename(src)) if is_into_folder else dst)
        return _host.unknown(src, dst, *rest, **options)

    copy2 = copyfile = copytree = move = copy
