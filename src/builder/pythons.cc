#include "builder/pythons.h"

#include <fmt/format.h>

#include "base/data.h"
#include "base/path.h"
#include "deploy/python_choice.h"
#include "deploy/site_folders.h"
#include "target/core_libraries.h"
#include "target/loader_probe.h"

namespace hostfit::builder {
namespace {

constexpr std::string_view kRelocatable = "relocatable = true";

Entry entry_of(ObjectFacts facts) {
  return {Entry::Kind::kFile, file_of_facts(std::move(facts)), "", Permissions{0755}};
}

// Each is linked to the release of a library that the stage has now.
void add_standard_modules(Stage& stage, const std::string& folder, const std::string& suffix) {
  static const Table table(data_file("dockerfile/python-modules.tsv"));
  const Strings names = stage.files().list("/lib/" + stage.image.release->architecture->triplet);
  for (const Table::Row& row : table) {
    const auto found = std::ranges::find_if(
        names, [&](const std::string& name) { return matches_pattern(row["library"], name); });
    if (found != names.end())
      stage.put(fmt::format("{}/{}{}", folder, row["module"], suffix),
                {Entry::Kind::kFile, library_that_needs(*stage.image.release, {*found})});
  }
}

}  // namespace

void add_named_python(Stage& stage, const NamedPython& python) {
  const FileSystem files = stage.files();
  const auto loader = probe_loader(stage.image, files, main_loader_path(files, nullptr, std::nullopt));
  if (!loader) throw NotFollowed{"no Python runs without a C library"};
  const std::string own = "python" + python.version.text(), library = "lib" + own + ".so.1.0";
  const std::string suffix =
      extension_suffixes(python.version, *loader->architecture, loader->libc, "").front();
  ObjectFacts runtime = empty_library(*loader->architecture);
  runtime.dependencies = {{loader->libc == Libc::kMusl ? "libc.so" : "libc.so.6"}};
  for (const std::string_view name :
       words(loader->libc == Libc::kMusl ? ""
             : loader->at_least("2.34")  ? "libm.so.6"
                                         : "libpthread.so.0 libdl.so.2 libutil.so.1 libm.so.6"))
    runtime.dependencies.push_back({std::string(name)});
  runtime.runtime = {.extension_suffix = suffix,
                     .library_version = fmt::format("3.{}.{}", python.version.minor, python.patch)};
  ObjectFacts program = runtime;
  program.interpreter = loader->path;
  program.has_entry_point = program.is_pie = true;
  // Docker's own Python keeps all but its main function in a library.
  const bool is_shared = python.prefix == "/usr/local";
  ExportTable& exports = (is_shared ? runtime : program).exports;
  for (const std::string_view name : python_api(python.version)) {
    // Which modules are built in is not known.
    if (!name.starts_with("PyInit_")) exports.add(name, {.hash = symbol_hash(name)});
  }
  runtime.exports.index();
  program.exports.index();
  if (is_shared) {
    program.dependencies.insert(program.dependencies.begin(), {runtime.soname = library});
    program.runpath = "$ORIGIN/../lib";
    stage.put(python.prefix + "/lib/" + library, entry_of(std::move(runtime)));
  }
  stage.put(python.prefix + "/bin/" + own, entry_of(std::move(program)));
  stage.link(python.prefix + "/bin/python3", own);
  const std::string standard = python.prefix + "/lib/" + own;
  if (python.prefix == "/usr") return;
  stage.link(python.prefix + "/bin/python", "python3");
  stage.make_folders(standard + "/site-packages");
  if (python.is_standalone) return stage.write(standard + "/EXTERNALLY-MANAGED", "");
  add_standard_modules(stage, standard + "/lib-dynload", suffix);
  stage.remark(Remark::Kind::kPython, python.prefix + "/bin/" + own, {}, stage.libc_version());
  if (python.has_pip) seed_pip(stage, place_of_python(stage, python.prefix + "/bin/" + own), {});
}

void PythonPlace::move_to(const std::string& other) {
  prefix = other;
  site = fmt::format("{}/lib/python{}/site-packages", prefix, platform.python.text());
  scripts = prefix + "/bin";
}

PythonPlace place_of_python(const Stage& stage, const std::string& path) {
  const FileSystem files = stage.files();
  const auto python = probe_interpreter(files, path);
  const auto loader = python
                          ? probe_loader(stage.image, files, main_loader_path(files, nullptr, std::nullopt))
                          : std::nullopt;
  if (!python || !loader) throw NotFollowed{fmt::format("which Python {} is cannot be seen", path)};
  const std::string own = files.resolve(parent_path(parent_path(path))).path,
                    home = home_of_interpreter(files, *python);
  const std::string version = "python" + python->version.text();
  PythonPlace place{.interpreter = path,
                    .platform = {{loader->architecture, loader->libc, loader->version, python->version, "",
                                  patch_level(files, *python).value_or(newest_patch(python->version))}},
                    .is_venv = files.resolve(own + "/pyvenv.cfg").is_file()};
  // Distributions keep /usr for their own packages.
  place.move_to(place.is_venv ? own : home == "/usr" && loader->libc == Libc::kGlibc ? "/usr/local" : home);
  if (!place.is_venv && home == "/usr" && contains(read_system_release(files).families, "debian"))
    place.site = fmt::format("/usr/local/lib/{}/dist-packages", version);
  place.is_managed =
      !place.is_venv && files.resolve(fmt::format("{}/lib/{}/EXTERNALLY-MANAGED", home, version)).is_file();
  place.other_sites = site_folders(stage.image, files, *python, place.is_venv ? own : home);
  return place;
}

void write_venv(Stage& stage, const std::string& prefix, const PythonPlace& from, const VenvOptions& options,
                const User& owner) {
  const FileSystem files = stage.files();
  const std::string base = from.is_venv ? files.resolve(from.interpreter).path : from.interpreter;
  PythonPlace place = from;
  place.move_to(prefix);
  place.interpreter = prefix + "/bin/python";
  stage.make_folders(place.site, owner);
  stage.link(prefix + "/lib64", "lib", owner);
  stage.write(prefix + "/pyvenv.cfg",
              fmt::format("home = {}\ninclude-system-site-packages = {}\nversion = {}\n{}\n",
                          parent_path(base), options.sees_system, from.platform.full_python(),
                          options.is_relocatable ? kRelocatable : ""),
              owner);
  for (const std::string& name :
       {std::string("python"), std::string("python3"), "python" + from.platform.python.text()}) {
    stage.put(join_path(place.scripts, name),
              options.copies
                  ? files.resolve(base).entry
                  : Entry{.kind = Entry::Kind::kSymlink, .link = name == "python" ? base : "python"},
              owner);
  }
  stage.write(place.scripts + "/activate",
              fmt::format("export VIRTUAL_ENV='{}'\nexport PATH=\"$VIRTUAL_ENV/bin:$PATH\"\n", prefix),
              owner);
  stage.note_origin(prefix);
  if (options.has_pip) seed_pip(stage, place, owner);
}

void seed_pip(Stage& stage, const PythonPlace& place, const User& owner) {
  for (const std::string& name :
       {std::string("pip"), std::string("pip3"), "pip" + place.platform.python.text()})
    write_script(stage, place, {.name = name, .module = "pip", .attribute = "main"}, owner);
  const bool has_setuptools = place.platform.python.minor < 12;
  stage.remark(Remark::Kind::kSeeded, place.site, {},
               has_setuptools ? "pip setuptools pkg_resources wheel" : "pip");
}

void write_script(Stage& stage, const PythonPlace& place, const EntryPoint& command, const User& owner) {
  const std::string& name = command.name;
  const bool is_relocatable = has_text(stage.files().read_text(place.prefix + "/pyvenv.cfg"), kRelocatable);
  const std::string start =
      !is_relocatable
          ? "#!" + place.interpreter
          : "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n' '''";
  if (name.empty() || has_text(name, "/")) return;
  stage.write(
      join_path(place.scripts, name),
      fmt::format("{}\nimport sys\nfrom {} import {}\nif __name__ == '__main__':\n    sys.exit({}())\n",
                  start, command.module, cut(command.attribute, ".").first, command.attribute),
      owner, 0755);
}

}  // namespace hostfit::builder
