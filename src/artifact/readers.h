// One reader for each kind of input. Each gives a layout, and throws Error for what it cannot read.
#pragma once

#include "artifact/input.h"

namespace hostfit {

// An ELF file at `path` in this machine's tree. It travels with its neighbours.
Input read_elf_file(const std::string& given, const std::string& path, Session& session);

// A folder of this machine: an environment, a site-packages or one package in it, or libraries and programs.
struct Folder {
  Input input;
  bool may_hold_wheels = false;  // to be read as inputs of their own
};
Folder read_folder(const std::string& given, const std::string& path, Session& session);

// One folder of an image's sys.path.
Input read_installed_site(const std::string& given, const TreePointer& image, const std::string& site,
                          PythonVersion python, Session& session);

// The scanned members of a wheel, a Lambda layer or any other zip.
Input read_zip(const std::string& given, const std::vector<std::shared_ptr<ZipMember>>& members,
               Session& session);

// For the readers.

// What Input::contents should be, for an input whose mounts, entry points and unread members are set.
Lazy<InputContents> contents_of(const Input& input, Session& session);
// The site-packages folders of a prefix: lib/python3.X/site-packages and the like.
Strings site_packages_in(const FileTree& tree, const std::string& prefix);
std::vector<Distribution> distributions_in(const FileTree& tree, const Strings& sites);

}  // namespace hostfit
