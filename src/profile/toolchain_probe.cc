#include "profile/toolchain_probe.h"

#include <array>
#include <set>

#include "base/data.h"
#include "base/path.h"

namespace hostfit {
namespace {

// The dotted number that `text` starts with; empty when it has no dot.
std::string dotted_number(std::string_view text) {
  const std::string_view number = trim(text.substr(0, text.find_first_not_of("0123456789.")), ".");
  return std::string(has_text(number, ".") ? number : "");
}

std::string number_after(std::string_view text, std::string_view marker) {
  for (size_t at = 0; (at = text.find(marker, at)) != std::string_view::npos; ++at) {
    if (std::string number = dotted_number(trim(text.substr(at + marker.size(), 32), " ")); !number.empty())
      return number;
  }
  return "";
}

Strings folders_in(const Target& target, const char* variable, const char* below = "") {
  const std::string list = value_in(target.environment, variable);
  Strings folders;
  for (const std::string_view folder : words(list, ":")) folders.push_back(std::string(folder) + below);
  return folders;
}

// The real path of a program, or nothing.
std::string find_program(const Target& target, const FileSystem& files, std::string_view name) {
  Strings folders = folders_in(target, "PATH");
  folders.insert(folders.end(), {"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/cuda/bin"});
  for (const std::string& folder : folders) {
    const Resolved found = files.resolve(join_path(folder, name));
    if (found.is_file() && base_name(found.path) != "ccache") return found.path;
  }
  return "";
}

Strings paths_matching(const FileSystem& files, std::string_view top, std::string_view pattern) {
  Strings paths = {std::string(top)};
  for (const std::string_view part : words(pattern, "/")) {
    for (const std::string& folder : std::exchange(paths, {})) {
      for (const std::string& name : files.list(folder)) {
        if (matches_pattern(part, name)) paths.push_back(join_path(folder, name));
      }
    }
  }
  return paths;
}

// Of the strings in a program that end with three numbers, the first of which are `start`.
std::string highest_string_from(std::string_view bytes, const std::string& start) {
  std::string highest;
  for (size_t at = 1; (at = bytes.find(start, at)) != std::string_view::npos; ++at) {
    const std::string number = dotted_number(bytes.substr(at, 32));
    const bool is_whole = !is_digit(bytes[at - 1]) && bytes[at - 1] != '.' &&
                          bytes.substr(at + number.size()).starts_with('\0');
    if (is_whole && split(number, ".").size() == 3 && (number + ".").starts_with(start + "."))
      highest = std::max(highest, number, VersionLess());
  }
  return highest;
}

std::string version_by_folder(const FileSystem& files, const std::string& program, std::string_view pattern) {
  std::set<std::string, VersionLess> candidates;
  for (const std::string& path : paths_matching(files, parent_path(parent_path(program)), pattern))
    candidates.emplace(base_name(path).substr(base_name(path).find_first_of("0123456789")));
  // Several may be installed. The program holds its own in full.
  const Bytes bytes = files.read(program).value_or(Bytes());
  std::string full;
  for (const std::string& version : candidates)
    full = std::max(full, highest_string_from(bytes.view(), version), VersionLess());
  if (!full.empty()) return full;
  const auto named = std::ranges::find_if(
      candidates, [&](const std::string& each) { return program.ends_with("-" + each); });
  return named != candidates.end() ? *named : candidates.empty() ? "" : *candidates.rbegin();
}

std::string version_by_marker(const FileSystem& files, const std::string& program, std::string_view markers) {
  const Bytes bytes = files.read(program).value_or(Bytes());
  for (const std::string_view marker : words(markers, "|")) {
    if (std::string version = number_after(bytes.view(), marker); !version.empty()) return version;
  }
  return "";
}

Strings mpi_include_folders(const Target& target, const FileSystem& files) {
  Strings folders = folders_in(target, "MPI_HOME", "/include");
  for (std::string& folder : folders_in(target, "I_MPI_ROOT", "/include"))
    folders.push_back(std::move(folder));
  const std::string wrapper = find_program(target, files, "mpicc");
  if (const std::string_view prefix = parent_path(parent_path(wrapper)); !wrapper.empty() && prefix != "/usr")
    folders.push_back(join_path(prefix, "include"));
  // The distributions keep each implementation in a folder of its own; Debian links the chosen one as mpi.
  for (const char* pattern :
       {"include/*-linux-*/mpi", "include/openmpi*", "include/mpich*", "lib64/mpi/*/*/include"}) {
    for (std::string& folder : paths_matching(files, "/usr", pattern)) folders.push_back(std::move(folder));
  }
  return folders;
}

std::string macro_in(std::string_view header, std::string_view name) {
  for (const std::string_view line : words(header, "\n")) {
    if (!has_text(line, name)) continue;
    const auto parts = words(line, " \t\r\"");
    if (parts.size() >= 3 && parts[0] == "#define" && parts[1] == name) return std::string(parts[2]);
  }
  return "";
}

void add_mpi(const Target& target, const FileSystem& files, Section& tools) {
  // Those that derive from MPICH define its macro too, so they come first.
  constexpr auto kImplementations = std::to_array<std::pair<const char*, const char*>>(
      {{"Open MPI", "OMPI_MAJOR_VERSION OMPI_MINOR_VERSION OMPI_RELEASE_VERSION"},
       {"Intel MPI", "I_MPI_VERSION"},
       {"MVAPICH", "MVAPICH2_VERSION"},
       {"MPICH", "MPICH_VERSION"}});
  Strings folders = mpi_include_folders(target, files);
  folders.insert(folders.end(), {"/usr/local/include", "/usr/include"});
  for (const std::string& folder : folders) {
    const std::string header = files.read_text(folder + "/mpi.h");
    for (const auto& [name, macros] : kImplementations) {
      Strings numbers;
      for (const std::string_view macro : words(macros)) numbers.push_back(macro_in(header, macro));
      if (numbers.front().empty()) continue;
      tools[name] = join(numbers, ".");
      return;
    }
  }
}

class HeaderWalk {
 public:
  HeaderWalk(const FileSystem& files, const Strings& roots) : files_(files) {
    for (const std::string& root : roots) roots_.insert(files.resolve(root).path);
    for (const std::string& root : roots_) add_each_in(root, "");
  }

  Section headers;

 private:
  void add_each_in(const std::string& folder, const std::string& include_name) {
    constexpr size_t kMostEntries = 500'000;
    open_.push_back(folder);
    for (const std::string& name : files_.list(folder)) {
      if (++entries_ > kMostEntries) break;
      const Resolved found = files_.resolve(join_path(folder, name));
      if (found.is_file()) headers[join_path(include_name, name)];
      const bool leads_up =
          std::ranges::any_of(open_, [&](const std::string& each) { return is_within(each, found.path); });
      if (found.is_folder() && !leads_up && !roots_.contains(found.path))
        add_each_in(found.path, join_path(include_name, name));
    }
    open_.pop_back();
  }

  const FileSystem& files_;
  std::set<std::string> roots_;
  Strings open_;
  size_t entries_ = 0;
};

}  // namespace

Section probe_toolchain(const Target& target, const FileSystem& files) {
  Section tools;
  for (const Table::Row& row : Table(data_file("build-tools.tsv"))) {
    const std::string program = find_program(target, files, row["program"]);
    if (program.empty()) continue;
    tools[std::string(row["tool"])] = row["folder"].empty()
                                          ? version_by_marker(files, program, row["after"])
                                          : version_by_folder(files, program, row["folder"]);
  }
  add_mpi(target, files, tools);
  return tools;
}

Section probe_headers(const Target& target, const FileSystem& files, const Architecture* architecture) {
  Strings roots = mpi_include_folders(target, files);
  const auto add = [&](const Strings& folders) { roots.insert(roots.end(), folders.begin(), folders.end()); };
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
    add(folders_in(target, variable));
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"})
    add(folders_in(target, variable, "/include"));
  add({"/usr/local/include", "/usr/include", "/usr/local/cuda/include"});
  if (architecture) add({"/usr/include/" + architecture->triplet});
  // The C++ library's lie in a folder for each version, and are included without it.
  add(paths_matching(files, "/usr/include", "c++/*"));
  add(paths_matching(files, "/usr/include", "*-linux-*/c++/*"));
  // The compiler's own, such as stddef.h and omp.h.
  add(paths_matching(files, "/usr", "lib*/gcc/*/[0-9]*/include"));
  std::erase_if(roots, [&](const std::string& root) {
    return !root.starts_with('/') || !files.resolve(root).is_folder();
  });
  return std::move(HeaderWalk(files, roots).headers);
}

}  // namespace hostfit
