#include "render/formats.h"

#include "render/format_table.h"
#include "render/matrix.h"

namespace hostfit {
namespace {

constexpr auto kCheckFormats = std::to_array<Format<CheckReport>>({{"text", check_as_text},
                                                                   {"json", check_as_json},
                                                                   {"sarif", check_as_sarif},
                                                                   {"junit", check_as_junit},
                                                                   {"markdown", check_as_markdown},
                                                                   {"html", check_as_html}});
constexpr auto kInspectFormats =
    std::to_array<Format<InspectReport>>({{"text", inspection_as_text}, {"json", inspection_as_json}});

}  // namespace

std::string render(const CheckReport& report, const RenderOptions& options) {
  if (!options.listed.empty()) return list_of_targets(report, options.listed);
  return render_with(kCheckFormats, report, options);
}

std::string render(const InspectReport& report, const RenderOptions& options) {
  return render_with(kInspectFormats, report, options);
}

std::string render_plan(const FixPlan& plan, const RenderOptions& options) {
  return render_with(std::to_array<Format<FixPlan>>(
                         {{"text", plan_as_text}, {"json", plan_as_json}, {"patch", plan_as_patch}}),
                     plan, options);
}

}  // namespace hostfit
