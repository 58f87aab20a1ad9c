#include "render/target_description.h"

#include <fmt/format.h>

namespace hostfit {

void write_target_description(const TargetDescription& target, Page& page) {
  page.blank();
  page.line(fmt::format("{}: {}", target.input,
                        target.origin.empty() ? "an image" : "a profile of the " + target.origin),
            Page::Style::kBold);
  page.set_margin(2, 16);
  for (const FactSection& section : target.sections) {
    Strings facts;
    for (const auto& [name, value] : section.facts) {
      const char* joint = value.empty() ? "" : section.name == "environment" ? "=" : " ";
      facts.push_back(name == "name" ? value : fmt::format("{}{}{}", name, joint, value));
    }
    std::ranges::sort(facts, VersionLess());
    constexpr size_t kMostFacts = 12;
    const bool is_long = facts.size() > kMostFacts && !page.verbose();
    page.field(section.name, facts.empty() ? "none"
                             : is_long     ? fmt::format("{} (--verbose lists them)", facts.size())
                                           : join(facts, ", "));
  }
  page.field("scanned", page.some(target.scanned_folders, 8));
}

}  // namespace hostfit
