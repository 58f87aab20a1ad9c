#include "render/formats.h"

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace hostfit {
namespace {

template <typename Report>
struct Format {
  const char* name;
  std::string (*render)(const Report&, const RenderOptions&);
};

constexpr auto kCheckFormats =
    std::to_array<Format<CheckReport>>({{"text", check_as_text}, {"json", check_as_json}});
constexpr auto kInspectFormats =
    std::to_array<Format<InspectReport>>({{"text", inspection_as_text}, {"json", inspection_as_json}});

template <typename Formats, typename Report>
std::string render_with(const Formats& formats, const Report& report, const RenderOptions& options) {
  Strings names;
  for (const auto& format : formats) {
    if (lower_case(options.format) == format.name) return format.render(report, options);
    names.emplace_back(format.name);
  }
  fail("--format {}: choose {}", options.format, list_in_words(names, names.size(), "or"));
}

}  // namespace

std::string render(const CheckReport& report, const RenderOptions& options) {
  return render_with(kCheckFormats, report, options);
}

std::string render(const InspectReport& report, const RenderOptions& options) {
  return render_with(kInspectFormats, report, options);
}

}  // namespace hostfit
