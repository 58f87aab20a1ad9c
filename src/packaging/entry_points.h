#pragma once

#include "base/text.h"

namespace hostfit {

struct EntryPoint {
  std::string group;
  std::string name;
  std::string module;
  std::string attribute;  // may be dotted, or empty

  bool is_command() const { return group == "console_scripts" || group == "gui_scripts"; }
};

// Of an entry_points.txt.
std::vector<EntryPoint> read_entry_points(std::string_view text);

}  // namespace hostfit
