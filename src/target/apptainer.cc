#include "target/apptainer.h"

#include "base/limits.h"

namespace hostfit {
namespace {

// Replaces $NAME, ${NAME} and ${NAME:-DEFAULT}.
std::string with_variables(std::string_view text, const Environment& environment) {
  constexpr size_t kLongestValue = 16 * limits::kPathBytes;
  std::string value;
  for (size_t at = 0; (at = text.find('$')) != std::string_view::npos && value.size() < kLongestValue;) {
    value += text.substr(0, at);
    text.remove_prefix(at + 1);
    const bool has_braces = text.starts_with('{');
    const size_t length = has_braces ? std::min(text.find('}'), text.size() - 1) + 1
                                     : std::ranges::find_if_not(text, in_word) - text.begin();
    const auto [name, otherwise] = cut(trim(text.substr(0, length), "{}"), ":-");
    const std::string known = value_in(environment, std::string(name));
    value += known.empty() ? otherwise : known;
    text.remove_prefix(length);
  }
  return value += text;
}

}  // namespace

Environment apptainer_environment(const FileSystem& files) {
  Environment environment;
  // The first has a Docker image's ENV, and the others the definition's %environment.
  for (const char* name : {"10-docker2singularity.sh", "90-environment.sh", "91-environment.sh"}) {
    const std::string script = files.read_text(std::string("/.singularity.d/env/") + name);
    for (std::string_view line : words(script, "\r\n")) {
      line = trim(line);
      const auto [variable, text] = cut(trim(line.starts_with("export ") ? line.substr(7) : line), "=");
      if (text.empty() || variable.empty() || !std::ranges::all_of(variable, in_word) || has_text(text, "$("))
        continue;
      std::string value = text.starts_with('\'') ? std::string(trim(text, "'"))
                                                 : with_variables(replace_all(text, "\"", ""), environment);
      environment[std::string(variable)] = std::move(value);
    }
  }
  return environment;
}

}  // namespace hostfit
