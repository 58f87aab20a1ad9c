#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace hostfit {

struct Cpu {
  std::string name;
  Strings aliases;
  std::string architecture;
  std::string vendor;                           // "Intel", "AMD", ...
  std::set<std::string, std::less<>> features;  // as /proc/cpuinfo spells them

  // 1 to 4 for x86-64 to x86-64-v4; 0 on other architectures.
  int x86_level() const;
  bool operator==(const Cpu&) const = default;
};

// The rows of data/cpus.tsv.
const std::vector<Cpu>& known_cpus();
// By name or alias, in any letter case. Throws Error, with a suggestion.
const Cpu& find_cpu(std::string_view name);
// "x86-64", "x86-64-v2", ...
std::string x86_level_name(int level);

}  // namespace hostfit
