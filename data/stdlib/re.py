NOFLAG = 0
I = IGNORECASE = 2  # noqa: E741 (the library's own name)
M = MULTILINE = 8
S = DOTALL = 16
U = UNICODE = 32
X = VERBOSE = 64
A = ASCII = 256


@_host.foreign
class Match:
    def __init__(self, string, found):
        self.string = string
        self._ends, self._numbers = found

    def __bool__(self):
        return True

    def span(self, group=0):
        at = 2 * (self._numbers[group] if isinstance(group, str) else group)
        return self._ends[at], self._ends[at + 1]

    def start(self, group=0):
        return self.span(group)[0]

    def end(self, group=0):
        return self.span(group)[1]

    def __getitem__(self, group, default=None):
        start, end = self.span(group)
        return default if start < 0 else self.string[start:end]

    def group(self, first=0, *more):
        return tuple(self[each] for each in (first, *more)) if more else self[first]

    def groups(self, default=None):
        return tuple(self.__getitem__(each, default) for each in range(1, len(self._ends) // 2))

    def groupdict(self, default=None):
        return {name: self.__getitem__(name, default) for name in self._numbers}


@_host.foreign
class Pattern:
    def __init__(self, pattern, flags=0):
        self.pattern, self._flags = pattern, flags

    def __bool__(self):
        return True

    def _find(self, string, start, anchors):
        found = _host.search(self.pattern, self._flags, string, start, anchors)
        return found and Match(string, found)

    def search(self, string, pos=0):
        return self._find(string, pos, 0)

    def match(self, string, pos=0):
        return self._find(string, pos, 1)

    def fullmatch(self, string, pos=0):
        return self._find(string, pos, 3)

    def finditer(self, string):
        found = [self.search(string)]
        while _host.is_true(found[-1]):
            is_empty = found[-1].start() == found[-1].end()
            found.append(_host.unknown if is_empty else self.search(string, found[-1].end()))
        return found[:-1] if _host.is_true(found[-1] is None) else _host.unknown

    def findall(self, string):
        return [_as_found(each.groups(""), each[0]) for each in self.finditer(string)]

    def _pieces(self, string, most, between):
        found, pieces, at = self.finditer(string), [], 0
        if not _host.is_true(isinstance(found, list)):
            return _host.unknown
        for each in found[:most] if most else found:
            pieces += [string[at : each.start()], *between(each)]
            at = each.end()
        return [*pieces, string[at:]]

    def split(self, string, maxsplit=0):
        return self._pieces(string, maxsplit, Match.groups)

    def sub(self, repl, string, count=0):
        if not _host.is_true(isinstance(repl, str) and "\\" not in repl):
            return _host.unknown(repl)
        return "".join(self._pieces(string, count, lambda _: [repl]))


def _as_found(groups, whole):
    return groups if len(groups) > 1 else groups[0] if groups else whole


def compile(pattern, flags=0):
    return pattern if _host.is_true(isinstance(pattern, Pattern)) else Pattern(pattern, flags)


def search(pattern, string, flags=0):
    return compile(pattern, flags).search(string)


def match(pattern, string, flags=0):
    return compile(pattern, flags).match(string)


def fullmatch(pattern, string, flags=0):
    return compile(pattern, flags).fullmatch(string)


def findall(pattern, string, flags=0):
    return compile(pattern, flags).findall(string)


def split(pattern, string, maxsplit=0, flags=0):
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).sub(repl, string, count)
