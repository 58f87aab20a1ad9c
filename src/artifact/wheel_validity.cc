#include "artifact/wheel_validity.h"

#include <fmt/format.h>

#include <array>

#include "base/encoding.h"
#include "base/path.h"

namespace hostfit {
namespace {

std::string fault_in_layout(const Input& wheel) {
  Strings infos;
  for (const auto& member : wheel.archived) {
    const auto [top, below] = cut(member->record().name, "/");
    if (top.ends_with(".dist-info")) add_once(infos, top);
    const auto [scheme, path] = cut(below, "/");
    const bool known =
        !path.empty() && contains(std::array{"purelib", "platlib", "scripts", "headers", "data"}, scheme);
    if (top.ends_with(".data") && !known)
      return fmt::format("{} is in no folder that an installer knows", member->record().name);
  }
  if (infos.size() != 1) return fmt::format("it has {}", counted(infos.size(), ".dist-info folder"));
  const std::string_view file_name = base_name(wheel.given);
  const std::string project = normal_project_name(cut(file_name, "-").first);
  if (!tags_in_file_name(file_name).empty() && !normal_project_name(infos[0]).starts_with(project)) {
    return fmt::format("it is named {}, and holds {}", project, infos[0]);
  }
  for (const char* name : {"METADATA", "RECORD", "WHEEL"}) {
    if (!wheel.main_mount().tree->entry(join_path(infos[0], name)).file)
      return fmt::format("it has no {}", name);
  }
  const Bytes metadata = wheel.main_mount().tree->entry(infos[0] + "/METADATA").file->read();
  if (!is_utf8(metadata.view())) return "its METADATA is not UTF-8";
  if (!has_text(lower_case(metadata.view()), "name:")) return "its METADATA has no name";
  const Bytes description = wheel.main_mount().tree->entry(infos[0] + "/WHEEL").file->read();
  const std::string fields = replace_all(lower_case(description.view()), "\r", "\n");
  const std::string_view format = trim(cut(cut(fields, "wheel-version:").second, "\n").first);
  return cut(format, ".").first == "1" ? "" : fmt::format("its Wheel-Version is '{}', not 1", format);
}

}  // namespace

std::optional<Diagnostic> layout_fault(const Input& wheel) {
  const std::string fault = fault_in_layout(wheel);
  if (fault.empty()) return std::nullopt;
  return Diagnostic{.rule = "wheel-invalid",
                    .stage = Stage::kInstall,
                    .message = fmt::format("pip refuses {}: {}", base_name(wheel.given), fault),
                    .files = {wheel.given},
                    .fixes = {fix::rebuild("build it again with a build backend, or with `wheel pack`")}};
}

}  // namespace hostfit
