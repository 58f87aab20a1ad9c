// One reader for each kind of input. Each gives a layout, and throws Error for what it cannot read.
#pragma once

#include "artifact/input.h"

namespace hostfit {

// The ELF file that is the mount's scope. It travels with its neighbours.
Input read_elf_file(const std::string& given, Mount mount, Session& session);

// The folder that is the mount's scope: an environment, a site-packages or one package in it, or libraries
// and programs.
struct Folder {
  Input input;
  bool may_hold_packages = false;  // to be read as inputs of their own
};
Folder read_folder(const std::string& given, const Mount& place, Session& session);
// The same for what a tar or squashfs holds.
Folder read_packed_folder(const std::string& given, const TreePointer& tree, Session& session);

// Adds to an environment its editable finders, and the folders that those and its .pth files name.
void follow_path_files(Input& environment, Session& session);

// What these expand to is taken from `room`.
bool is_system_package(std::string_view bytes);
Input read_system_package(const std::string& given, const Bytes& bytes, uint64_t& room, Session& session);
// Nothing unless the zip is a .conda.
std::optional<Input> read_conda_zip(const std::string& given,
                                    const std::vector<std::shared_ptr<ZipMember>>& members, uint64_t& room,
                                    Session& session);
// Nothing unless the tree is that of a conda .tar.bz2.
std::optional<Input> read_conda_tree(const std::string& given, const TreePointer& tree, Session& session);
// The info/index.json of a conda package of this machine.
std::string conda_index_of(const std::string& path, Session& session);

// Nothing unless the file at `path` is a PyInstaller launcher. `taken` gets the folder that belongs to it, if
// any.
std::optional<Input> read_frozen_program(const std::string& given, const TreePointer& tree,
                                         const std::string& path, Strings& taken, Session& session);

// Goes into site-packages, and has no module.
Input empty_layout(const std::string& given, TreePointer tree);

// One folder of an image's sys.path.
Input read_installed_site(const std::string& given, const TreePointer& image, const std::string& site,
                          PythonVersion python, Session& session);

// The scanned members of a wheel, a Lambda layer or any other zip.
Input read_zip(const std::string& given, const std::vector<std::shared_ptr<ZipMember>>& members,
               Session& session);

// For the readers.

// What Input::contents should be, for an input whose mounts, entry points and unread members are set.
Lazy<InputContents> contents_of(const Input& input, Session& session, bool is_from_zip = false);
// Programs and libraries, and the Python packages in the usual folders beside them.
Input programs_layout(const std::string& given, Mount mount, Session& session);
// Makes it a package that says this of itself.
void declare(Declarations declared, Input& input);
// Where the files of an archive, a pipe or a frozen program are put, since they lie nowhere.
Mount made_up_place(const std::string& given, TreePointer tree, const std::string& scope = "");
// The site-packages folders of a prefix: lib/python3.X/site-packages and the like.
Strings site_packages_in(const FileTree& tree, const std::string& prefix);
std::vector<Distribution> distributions_in(const FileTree& tree, const Strings& sites);

}  // namespace hostfit
