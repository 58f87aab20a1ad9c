def _version_info(version):
    major, minor, rest = version.split("-")[0].split("+")[0].split(".")
    if int(major) >= 3:
        return int(major), int(minor), 0, int(rest), 0
    # Up to 1.1.1 a letter counts the patches, and "za" follows "z".
    letters = "abcdefghijklmnopqrstuvwxyz"
    fix = rest.rstrip(letters)
    patch = 0
    for letter in rest[len(fix) :]:
        patch += letters.find(letter) + 1
    return int(major), int(minor), int(fix), patch, 15


OPENSSL_VERSION = _host.library_version("_ssl")
OPENSSL_VERSION_INFO = _version_info(OPENSSL_VERSION.split()[1])
