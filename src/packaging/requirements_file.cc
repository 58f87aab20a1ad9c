// pip's requirements files. Only what is understood here goes on to a resolver, so that it builds nothing.
#include <set>

#include <filesystem>
#include "base/bytes.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/lock.h"

namespace hostfit {
namespace {

std::string_view without_comment(std::string_view line) {
  for (size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

bool is_place(std::string_view text) {
  const std::string_view start = text.substr(0, text.find_first_of(" @;<>=["));
  return start.starts_with('.') || has_text(start, "/") ||
         std::ranges::any_of(std::array{".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip"},
                             [&](const char* end) { return start.ends_with(end); });
}

bool is_sound(const Requirement& requirement) {
  const auto is_name = [](std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](char c) { return in_word(c) || c == '-'; });
  };
  const auto is_clause = [](std::string_view clause) {
    const size_t bound = clause.find_first_not_of("<>=!~");
    return bound != 0 && bound != std::string_view::npos && clause.substr(0, bound) != "=" &&
           parse_project_version(trim(clause.substr(bound), ".*"));
  };
  return is_name(requirement.name) && std::ranges::all_of(requirement.extras, is_name) &&
         std::ranges::all_of(words(requirement.specifier, ","), is_clause);
}

class RequirementsReader {
 public:
  Lock take() { return std::move(lock_); }

  void read(std::string_view text, const std::string& path, bool constrains) {
    std::string line;
    size_t number = 0;
    for (const std::string_view part : split(text, "\n")) {
      ++number;
      line += trim(without_comment(part), "\r");
      if (trim(line).ends_with('\\')) {
        line[line.rfind('\\')] = ' ';
        continue;
      }
      try {
        read_line(trim(std::exchange(line, "")), std::string(parent_path(path)), constrains);
      } catch (const Error& error) {
        fail("line {}: {}", number, without_passwords(error.what()));
      }
    }
    read_line(trim(line), std::string(parent_path(path)), constrains);
  }

 private:
  void include(const std::string& path, bool constrains) {
    constexpr size_t kMostFiles = 200;
    if (!included_.emplace(normal_path(path), constrains).second) return;
    if (included_.size() > kMostFiles) fail("it includes over {} files", kMostFiles);
    try {
      read(without_byte_order_mark(Bytes::of_file(path).view()), path, constrains);
    } catch (const Error& error) {
      fail("{}: {}", path, error.what());
    }
  }

  void read_option(std::string_view line, const std::string& folder, bool constrains) {
    const size_t end = line.starts_with("--") ? std::min(line.find_first_of(" \t="), line.size())
                                              : std::min<size_t>(2, line.size());
    const std::string_view option = line.substr(0, end);
    const std::string value(trim(line.substr(end), " \t=\"'"));
    const std::string place =
        value.starts_with('/') || has_text(value, "://") ? value : join_path(folder, value);
    const auto is = [&](std::string_view names) { return contains(words(names), option); };
    if (is("-r --requirement -c --constraint")) return include(place, constrains || is("-c --constraint"));
    if (is("-e --editable")) return add_place(value, {}, folder);
    if (is("-f --find-links")) {
      lock_.index_options.push_back(
          "--find-links " + (has_text(place, "://") ? place : std::filesystem::absolute(place).string()));
    } else if (is("-i --index-url --extra-index-url --no-index --pre --trusted-host")) {
      lock_.index_options.push_back(fmt::format("{} {}", option, cut(value, " ").first));
    } else if (!is("--only-binary --no-binary --prefer-binary --require-hashes --use-feature")) {
      fail("{} is not an option of a requirements file", option);
    }
  }

  // A wheel is used as it is. Anything else would have to be built.
  void add_place(std::string_view place, const LooseRequirement& given, const std::string& folder) {
    LockedPackage package{.name = given.name, .marker = given.marker};
    const std::string_view address = cut(place, "#").first;
    if (cut(address, "?").first.ends_with(".whl")) {
      LockedWheel& wheel = package.wheels.emplace_back(wheel_at(place, folder));
      if (given.hashes.size() == 1) wheel.sha256 = given.hashes.front();
      package.name = normal_project_name(cut(wheel.name, "-").first);
      package.version = cut(cut(wheel.name, "-").second, "-").first;
    } else {
      package.has_source = true;
      if (package.name.empty()) package.name = cut(cut(place, "egg=").second, "&").first;
      if (package.name.empty()) package.name = without_passwords(address);
    }
    lock_.packages.push_back(std::move(package));
  }

  void read_line(std::string_view line, const std::string& folder, bool constrains) {
    if (line.empty()) return;
    if (line.starts_with('-')) return read_option(line, folder, constrains);
    const size_t options = std::min({line.find(" --"), line.find("\t--"), line.size()});
    const std::string_view wanted = trim(line.substr(0, options));
    LooseRequirement requirement{is_place(wanted)
                                     ? Requirement{.marker = std::string(trim(cut(wanted, ";").second)),
                                                   .url = std::string(trim(cut(wanted, ";").first))}
                                     : parse_requirement(wanted)};
    for (const std::string_view word : words(line.substr(options), " \t=")) {
      if (word.starts_with("sha256:")) requirement.hashes.push_back(lower_case(word.substr(7)));
    }
    if (!requirement.url.empty()) {
      if (!constrains) add_place(requirement.url, requirement, folder);
    } else if (!is_sound(requirement)) {
      // The line is not quoted, since -r can name any file.
      fail("this is not a requirement, such as numpy>=1.26");
    } else if (constrains) {
      lock_.constraints.push_back(requirement);
    } else {
      lock_.requirements.push_back(std::move(requirement));
    }
  }

  Lock lock_;
  std::set<std::pair<std::string, bool>> included_;
};

}  // namespace

Lock parse_requirements(std::string_view text, const std::string& path) {
  RequirementsReader reader;
  reader.read(text, path, false);
  Lock lock = reader.take();
  if (lock.requirements.empty() && lock.packages.empty()) fail("nothing to check: it holds no requirement");
  return lock;
}

}  // namespace hostfit
