#include "model/cpu.h"

#include "base/data.h"
#include "base/error.h"

namespace hostfit {

int Cpu::x86_level() const {
  if (architecture != "x86_64") return 0;
  int level = 1;
  while (level < 4 && std::ranges::includes(features, find_cpu(x86_level_name(level + 1)).features)) ++level;
  return level;
}

const std::vector<Cpu>& known_cpus() {
  static const std::vector<Cpu> all = [] {
    std::vector<Cpu> cpus;
    for (const Table::Row& row : Table(data_file("cpus.tsv"))) {
      Cpu cpu{.name = std::string(row["name"]),
              .architecture = std::string(row["architecture"]),
              .vendor = std::string(row["vendor"])};
      for (const std::string_view alias : words(row["aliases"])) cpu.aliases.emplace_back(alias);
      for (const char* column : {"features", "unlisted"}) {
        for (const std::string_view feature : words(row[column], " ")) cpu.features.emplace(feature);
      }
      cpus.push_back(std::move(cpu));
    }
    return cpus;
  }();
  return all;
}

const Cpu& find_cpu(std::string_view name) {
  const std::string wanted = lower_case(name);
  Strings names;
  for (const Cpu& cpu : known_cpus()) {
    if (cpu.name == wanted || contains(cpu.aliases, wanted)) return cpu;
    names.push_back(cpu.name);
  }
  const auto meant = closest_spelling(wanted, names);
  fail("no CPU is called '{}'; {}", name,
       meant ? "did you mean " + *meant + "?" : "`hostfit targets` lists them");
}

std::string x86_level_name(int level) { return level <= 1 ? "x86-64" : fmt::format("x86-64-v{}", level); }

}  // namespace hostfit
