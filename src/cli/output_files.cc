#include "cli/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "cli/output.h"
#include "elf/object_reader.h"
#include "profile/profile.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

// Closes the descriptor. These give errno, or 0.
int write_and_close(int descriptor, std::string_view bytes) {
  if (descriptor < 0) return errno;
  const int error = write_all(descriptor, bytes);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

// Only root may give a file away, and some file systems have no modes. The file then stays private.
void take_over_access(int descriptor, const struct stat& old) {
  for (const uid_t owner : {old.st_uid, static_cast<uid_t>(-1)}) {
    if (fchown(descriptor, owner, old.st_gid) == 0) break;
  }
  fchmod(descriptor, old.st_mode & ACCESSPERMS);
}

// Signals wait until the file has its name or is gone. No other thread runs by now.
int replace_file(const std::string& path, std::string_view bytes) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  const std::string partial = fmt::format("{}.{}.partial", path, getpid());
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const int descriptor = open(partial.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, exists ? 0600 : 0666);
  if (descriptor >= 0 && exists) take_over_access(descriptor, old);
  int error = write_and_close(descriptor, bytes);
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0 && descriptor >= 0) unlink(partial.c_str());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

// A rename would replace the device or pipe itself, or part a file from a descriptor that is open on it.
bool is_written_in_place(const std::string& path) {
  return path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         (access(path.c_str(), F_OK) == 0 && !identity_of(path));
}

// Through every link. The file need not exist.
std::string real_place(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : real;
}

[[noreturn]] void refuse_write(const std::string& path, int error) {
  fail("cannot write {}: {}", path == "-" ? "the output" : path, std::strerror(error));
}

// Several outputs may follow one another on a stream, or into /dev/null.
bool is_one_file(const std::string& left, const std::string& right) {
  const auto identity = [](const std::string& path) {
    return path == "-" ? identity_of(STDOUT_FILENO) : identity_of(path);
  };
  if (left == "-" && right == "-") return false;
  if (identity(left)) return identity(left) == identity(right);
  return !is_written_in_place(left) && !is_written_in_place(right) && real_place(left) == real_place(right);
}

Bytes bytes_if_readable(const std::string& path) {
  try {
    return Bytes::of_file(path);
  } catch (const Error&) {
    return {};
  }
}

// What an existing file is, if it is nothing that hostfit writes. Names count too, since a file may be
// damaged or unreadable, or a Git LFS pointer.
std::string_view kind_to_keep(const std::string& path) {
  constexpr std::string_view kArchive = "a wheel, package, archive or image", kCode = "a program or module";
  const Bytes bytes = bytes_if_readable(path);
  const std::string_view start = bytes.view().substr(0, 4096);
  if (is_profile(start)) return "";
  // A zip may follow a script that starts it.
  if (detect_format(start) == FileFormat::kZip || has_text(start, "PK\3\4") || is_system_package(start) ||
      is_packed_tree(start) || start.starts_with("!<arch>\n") || start.starts_with("07070"))
    return kArchive;
  if (detect_format(start) == FileFormat::kElf) return kCode;

  const std::string name = lower_case(base_name(real_place(path)));
  const auto is_named = [&](std::string_view patterns) {
    return std::ranges::any_of(words(patterns), [&](auto pattern) { return matches_pattern(pattern, name); });
  };
  if (is_named("*.whl *.egg *.zip *.jar *.conda *.deb *.rpm *.sif *.sqfs *.squashfs *.tar *.tgz *.tar.gz "
               "*.tar.bz2 *.tar.xz *.tar.zst"))
    return kArchive;
  return is_named("*.py *.pth *.so *.so.[0-9] *.so.*.[0-9] *.node") ? kCode : "";
}

// The files that the command line gives to read. A command may fail before it gets to one.
Strings named_inputs(const Arguments& arguments) {
  const CheckRequest& request = arguments.request;
  Strings names = request.targets;
  names.push_back(arguments.host);
  std::erase(names, "host");
  names.insert(names.end(), request.paths.begin(), request.paths.end());
  names.insert(names.end(), request.package_notes.begin(), request.package_notes.end());
  names.insert(names.end(), {request.script, arguments.policy, arguments.log});
  return names;
}

}  // namespace

std::pair<std::string, std::string> split_report(const std::string& setting) {
  const auto [format, file] = cut(setting, "=");
  if (file.empty()) fail("--report {}: give FORMAT=FILE", setting);
  return {std::string(format), std::string(file)};
}

OutputFiles::OutputFiles(const Arguments& arguments) {
  add({"-o", arguments.output}, *arguments.request.session);
  for (const std::string& setting : arguments.reports)
    add({"--report", split_report(setting).second}, *arguments.request.session);
  for (const std::string& name : named_inputs(arguments)) ReadWatch::note_read(name);
  refuse_if_read();
}

void OutputFiles::add(const Output& output, Session& session) {
  const std::string& path = output.path;
  for (const Output& earlier : outputs_) {
    if (is_one_file(earlier.path, path))
      fail("{} {} and {} are one file; give each output its own", output.flag, path,
           earlier.path == "-" ? "standard output" : earlier.flag + " " + earlier.path);
  }
  const Output& added = outputs_.emplace_back(output);
  if (std::error_code absent; path != "-" && std::filesystem::is_directory(path, absent))
    refuse_write(path, EISDIR);
  if (!is_written_in_place(path) && access(std::string(parent_path(real_place(path))).c_str(), W_OK) != 0)
    refuse_write(path, errno);
  const auto file = path == "-" ? std::nullopt : identity_of(path);
  if (!file) return;
  if (const std::string_view kind = kind_to_keep(path); !kind.empty())
    fail("{} {} would overwrite {}; give another file", output.flag, path, kind);
  watches_.emplace_back(*file, [this, &added, &session] {
    read_ = &added;
    session.cancel();
  });
}

void OutputFiles::refuse_if_read() const {
  if (const Output* output = read_)
    fail("{} {} would overwrite a file that this command reads; give another file", output->flag,
         output->path);
}

void OutputFiles::write(const std::string& path, std::string_view bytes) const {
  refuse_if_read();
  int error = 0;
  if (path == "-") {
    error = write_all(STDOUT_FILENO, bytes);
  } else if (is_written_in_place(path)) {
    error = write_and_close(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_TRUNC), bytes);
  } else {
    error = replace_file(real_place(path), bytes);
  }
  if (error != 0) refuse_write(path, error);
}

}  // namespace hostfit
