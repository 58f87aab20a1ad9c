"""An archive of Debian packages on disk, which hostfit is told to use."""

import hashlib
import subprocess

import package_writer
from workshop import MACHINE

LIB = f"usr/lib/{MACHINE}-linux-gnu"
ARCHITECTURE = "amd64" if MACHINE == "x86_64" else "arm64"


class Archive:
    def __init__(self, shop):
        self.shop = shop
        self.folder = shop.folder / "archive"
        self.folder.mkdir()
        sources = shop.folder / "sources.list"
        sources.write_text(f"deb [trusted=yes] file:{self.folder} ./\n")
        self.env = {"HOSTFIT_APT_SOURCES": str(sources), "XDG_CACHE_HOME": str(shop.folder / "cache")}

    def build(self, name, files, fields="", version=1, script=None):
        control = f"Package: {name}\nVersion: {version}\nArchitecture: {ARCHITECTURE}\n{fields}"
        control += "Maintainer: x\nDescription: x\n"
        files = files | {"DEBIAN/control": control.encode()} | ({"DEBIAN/postinst": script} if script else {})
        tree = package_writer.lay_out(self.shop.folder / "tree", files)
        deb = self.folder / f"{name}_{version}.deb"
        subprocess.run(["dpkg-deb", "-Zgzip", "--root-owner-group", "--build", tree, deb], check=True)
        return deb, control

    def add(self, *arguments, **options):
        deb, control = self.build(*arguments, **options)
        digest = hashlib.sha256(deb.read_bytes()).hexdigest()
        with (self.folder / "Packages").open("a") as index:
            index.write(f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n\n")
        return deb

    def check(self, *arguments):
        return self.shop.check(*arguments, env=self.env)
