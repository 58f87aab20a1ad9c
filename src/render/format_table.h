// Picks a renderer by the name of its format.
#pragma once

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "hostfit/hostfit.h"

namespace hostfit {

template <typename Report>
struct Format {
  const char* name;
  std::string (*render)(const Report&, const RenderOptions&);
};

template <typename Formats, typename Report>
std::string render_with(const Formats& formats, const Report& report, const RenderOptions& options) {
  Strings names;
  for (const auto& format : formats) {
    if (lower_case(options.format) == format.name) return format.render(report, options);
    names.emplace_back(format.name);
  }
  fail("--format {}: choose {}", options.format, list_in_words(names, names.size(), "or"));
}

}  // namespace hostfit
