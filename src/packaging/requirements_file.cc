#include "packaging/requirements_file.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <array>
#include <filesystem>
#include <set>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/locked_package.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

struct KnownOption {
  std::string_view name;
  std::string_view letter;
  bool has_value = true;
};
constexpr auto kRequirementOptions = std::to_array<KnownOption>({
    {"--index-url", "-i"},
    {"--extra-index-url"},
    {"--no-index", "", false},
    {"--requirement", "-r"},
    {"--constraint", "-c"},
    {"--editable", "-e"},
    {"--find-links", "-f"},
    {"--no-binary"},
    {"--only-binary"},
    {"--prefer-binary", "", false},
    {"--require-hashes", "", false},
    {"--no-require-hashes", "", false},
    {"--pre", "", false},
    {"--all-releases"},
    {"--only-final"},
    {"--trusted-host"},
    {"--use-feature"},
    {"--hash"},
    {"--config-settings", "-C"},
    {"--global-option"},
    {"--install-option"},
});

// As optparse does, it takes the start of a name if only one has it.
const KnownOption& option_called(std::string_view typed) {
  std::vector<const KnownOption*> found;
  for (const KnownOption& option : kRequirementOptions) {
    if (option.name == typed || option.letter == typed) return option;
    if (typed.size() > 2 && option.name.starts_with(typed)) found.push_back(&option);
  }
  if (found.size() != 1) fail("{} is not an option of a requirements file", typed);
  return *found.front();
}

std::vector<IndexOption> parse_options(std::string_view text) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> tokens;
  llvm::cl::TokenizeGNUCommandLine(text, saver, tokens);
  std::vector<IndexOption> options;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view word = tokens[at];
    // pip passes over it too.
    if (!word.starts_with('-')) continue;
    const size_t end = word.starts_with("--") ? word.find('=') : 2;
    const KnownOption& option = option_called(word.substr(0, end));
    std::string_view value = end < word.size() ? word.substr(end + (word[end] == '=' ? 1 : 0)) : "";
    if (option.has_value && value.empty() && at + 1 < tokens.size()) value = tokens[++at];
    if (option.has_value == value.empty())
      fail("{} takes {}", option.name, option.has_value ? "a value" : "no value");
    options.emplace_back(option.name, value);
  }
  return options;
}

std::string_view without_comment(std::string_view line) {
  for (size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

bool is_place(std::string_view text) {
  const std::string_view start = text.substr(0, text.find_first_of(" @;<>=["));
  return is_url(text) || start.starts_with('.') || has_text(start, "/") ||
         std::ranges::any_of(std::array{".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip"},
                             [&](const char* end) { return start.ends_with(end); });
}

bool is_sound(const Requirement& requirement) {
  const auto is_clause = [](std::string_view clause) {
    const size_t bound = clause.find_first_not_of("<>=!~");
    return bound != 0 && bound != std::string_view::npos && clause.substr(0, bound) != "=" &&
           parse_project_version(trim(clause.substr(bound), ".*"));
  };
  return is_project_name(requirement.name) && std::ranges::all_of(requirement.extras, is_project_name) &&
         std::ranges::all_of(words(requirement.specifier, ","), is_clause);
}

// PLACE[EXTRAS] ; MARKER. A semicolon may be part of a URL, so there a blank must go with it.
Requirement requirement_at(std::string_view text) {
  const auto [wanted, marker] = cut(text, !is_url(text) ? ";" : has_text(text, " ;") ? " ;" : "; ");
  std::string_view place = trim(wanted);
  const size_t extras = place.ends_with(']') ? std::min(place.rfind('['), place.size()) : place.size();
  Requirement requirement = parse_requirement(fmt::format("x{}", place.substr(extras)));
  place = place.substr(0, extras);
  requirement.name = is_url(place) ? normal_project_name(cut(cut(place, "egg=").second, "&").first) : "";
  requirement.marker = trim(marker);
  requirement.url = place;
  return requirement;
}

class RequirementsReader {
 public:
  explicit RequirementsReader(const RequirementsContext& context) : context_(context) {}

  RequirementSet take() { return std::move(set_); }

  void read(std::string_view text, const std::string& file, bool constrains) {
    std::string line;
    size_t number = 0;
    // The last is empty, and ends a line that was continued.
    const std::string lines = replace_all(text, "\r\n", "\n") + "\n";
    for (const std::string_view part : split(lines, "\r\n")) {
      ++number;
      line += without_comment(part);
      if (trim(line).ends_with('\\')) {
        line.erase(line.rfind('\\'));
        continue;
      }
      try {
        read_line(trim(with_variables(std::exchange(line, ""), set_.secrets, context_.variables)), file,
                  constrains);
      } catch (const Error& error) {
        fail("line {}: {}", number, without_secrets(error.what(), set_.secrets));
      }
    }
  }

 private:
  // Whether a path that may start at either of two folders is known to be there.
  bool exists_here(const std::string& path) const {
    std::error_code absent;
    return !context_.read_file && std::filesystem::exists(path, absent);
  }

  void include(const std::string& named, const std::string& file, bool constrains) {
    constexpr size_t kMostFiles = 200;
    const std::string place = is_url(named)            ? absolute_place(named, "")
                              : is_url(file)           ? join_path(parent_path(cut(file, "?").first), named)
                              : named.starts_with('/') ? named
                                                       : normal_path(join_path(parent_path(file), named));
    if (!included_.emplace(place, constrains).second) return;
    if (included_.size() > kMostFiles) fail("it includes over {} files", kMostFiles);
    add_once(set_.files, without_secrets(place, set_.secrets));
    try {
      read(is_url(place)        ? context_.read_url(place, set_)
           : context_.read_file ? context_.read_file(place)
                                : read_text_file(place),
           place, constrains);
    } catch (const Error& error) {
      fail("{}: {}", place, error.what());
    }
  }

  void read_option(IndexOption option, const std::string& file, bool constrains) {
    auto& [name, value] = option;
    if (name == "--requirement" || name == "--constraint")
      return include(value, file, name == "--constraint");
    if (name == "--editable") return add_line(value, {}, file, constrains);
    if (contains(words("--use-feature --hash --config-settings --global-option --install-option"), name))
      return;
    if (name == "--find-links" && !is_url(value) && exists_here(local_path_of(value, folder_of(file))))
      value = local_path_of(value, folder_of(file));
    if (name == "--find-links" || name.ends_with("-url"))
      value = absolute_place(value, context_.working_folder);
    set_.options.push_back(std::move(option));
  }

  std::string folder_of(const std::string& file) const {
    return is_url(file) ? context_.working_folder : std::string(parent_path(file));
  }

  void add_line(std::string_view text, const std::vector<IndexOption>& options, const std::string& file,
                bool constrains) {
    RequiredLine line = parse_required_line(text, context_.working_folder);
    // Then the installer is run from the file's own folder.
    if (line.url.starts_with('/') && !exists_here(line.url)) {
      if (RequiredLine beside = parse_required_line(text, folder_of(file)); exists_here(beside.url))
        line = beside;
    }
    for (const auto& [name, value] : options) {
      if (name != "--hash") continue;
      const auto hash = parse_hash(value);
      if (!hash) fail("--hash takes a value such as sha256:DIGEST");
      line.hashes.push_back(*hash);
    }
    (constrains ? set_.constraints : set_.requirements).push_back(std::move(line));
  }

  void read_line(std::string_view line, const std::string& file, bool constrains) {
    if (line.empty()) return;
    const size_t start =
        line.starts_with('-') ? 0 : std::min({line.find(" -"), line.find("\t-"), line.size()});
    const std::vector<IndexOption> options = parse_options(line.substr(start));
    if (start != 0) return add_line(trim(line.substr(0, start)), options, file, constrains);
    for (const IndexOption& option : options) read_option(option, file, constrains);
  }

  const RequirementsContext& context_;
  RequirementSet set_;
  std::set<std::pair<std::string, bool>> included_;
};

}  // namespace

bool RequirementSet::has_hashes() const {
  const auto has_some = [](const RequiredLine& line) { return !line.hashes.empty(); };
  return std::ranges::any_of(requirements, has_some) || std::ranges::any_of(constraints, has_some);
}

Strings RequirementSet::indexes() const {
  Strings places;
  for (const auto& [name, value] : options) {
    if (name == "--find-links" || name.ends_with("-url")) places.push_back(value);
  }
  return places;
}

void RequirementSet::add(const RequirementSet& other) {
  append_to(requirements, other.requirements);
  append_to(constraints, other.constraints);
  append_to(options, other.options);
  append_to(files, other.files);
  append_to(secrets, other.secrets);
}

RequirementSet parse_requirements(std::string_view text, const std::string& path,
                                  const RequirementsContext& context) {
  RequirementsReader reader(context);
  reader.read(text, path, false);
  return reader.take();
}

RequiredLine parse_required_line(std::string_view text, const std::string& folder) {
  const bool is_bare_place = is_place(text);
  RequiredLine line{is_bare_place ? requirement_at(text) : parse_requirement(text)};
  if (!is_bare_place && !line.url.empty()) {
    const Requirement rest = requirement_at(trim(cut(text, "@").second));
    line.url = rest.url;
    line.marker = rest.marker;
  }
  if (names_wheel(line.url)) {
    const LockedFile wheel = wheel_at(line.url, folder);
    if (line.name.empty()) line.name = normal_project_name(cut(wheel.name, "-").first);
    // A path cannot keep it.
    if (!wheel.path.empty()) line.hashes = wheel.hashes;
  }
  // The line is not quoted, since -r can name any file.
  if (!(is_bare_place && line.name.empty()) && !is_sound(line))
    fail("this is not a requirement, such as numpy>=1.26");
  if (!is_marker(line.marker)) fail("this is not a marker, such as python_version < \"3.12\"");
  if (!line.url.empty()) line.url = absolute_place(line.url, folder);
  return line;
}

std::string absolute_place(std::string_view place, const std::string& folder) {
  // Version control has forms of its own, such as git+ssh://host:path, and is never fetched.
  if (is_url(place) && has_text(cut(place, ":").first, "+")) return std::string(place);
  const std::string path = local_path_of(place, folder);
  return path.empty() ? std::string(place) : path;
}

std::string with_variables(std::string_view text, Strings& secrets,
                           const std::map<std::string, std::string>* variables) {
  std::string expanded;
  for (size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
    const size_t end =
        std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", at + 2), text.size());
    const std::string name(text.substr(at + 2, end - at - 2));
    const char* set = variables == nullptr        ? std::getenv(name.c_str())
                      : variables->contains(name) ? variables->at(name).c_str()
                                                  : nullptr;
    const std::string value = set != nullptr && text.substr(end).starts_with('}') ? set : "";
    expanded.append(text.substr(0, value.empty() ? end : at)).append(value);
    text.remove_prefix(value.empty() ? end : end + 1);
    const bool is_version = has_text(value, ".") && parse_project_version(value);
    if (!value.empty() && !is_version && !value.starts_with('/') && !is_url(value))
      secrets.insert(secrets.end(), {value, normal_project_name(value)});
  }
  return expanded.append(text);
}

bool is_written_by_uv(std::string_view text) {
  return has_line_starting(text, {"# This file was autogenerated by uv"});
}

void refuse_listing(std::string_view text) {
  if (has_line_starting(text, {"# packages in environment at", "List of packages in environment",
                               "# This file may be used to create an environment using"}))
    fail(
        "this is what conda list prints, which does not name the files; write conda list --explicit --md5 > "
        "FILE");
  const auto lines = words(text.substr(0, 4096), "\r\n");
  const auto is_heading = [](std::string_view line) {
    return lower_case(join(words(line), " ")).starts_with("package version");
  };
  if (std::ranges::any_of(lines, is_heading))
    fail("this is what pip list prints, which no installer reads; write pip freeze > requirements.txt");
}

}  // namespace hostfit
