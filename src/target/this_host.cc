#include "target/this_host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"

namespace hostfit {
namespace {

utsname this_kernel() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

Cpu this_cpu() {
  Cpu cpu{.name = "this CPU", .architecture = this_kernel().machine};
  // The first core is enough, and the kernel takes long to describe hundreds.
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const std::string_view key = trim(cut(line, ":").first);
    const std::string_view value = trim(cut(line, ":").second);
    if (key == "model name") cpu.name = value;
    if (key == "vendor_id")
      cpu.vendor = value == "GenuineIntel" ? "Intel" : value == "AuthenticAMD" ? "AMD" : value;
    if (key == "flags" || key == "Features") {
      for (const std::string_view feature : words(value, " ")) cpu.features.emplace(feature);
    }
  }
  return cpu;
}

Target this_host() {
  Target target{.name = "this host",
                .files = local_files(),
                .local_path = "/",
                .working_folder = local_real_path("."),
                .page_size = sysconf(_SC_PAGESIZE),
                .kernel = this_kernel().release,
                .kind = Target::Kind::kHost};
  target.gpu = read_gpu_host(FileSystem(target.files));
  if (Cpu cpu = this_cpu(); !cpu.features.empty()) target.cpu = std::move(cpu);
  for (char** setting = environ; *setting != nullptr; ++setting) {
    const auto [name, value] = cut(*setting, "=");
    target.environment.emplace(name, value);
  }
  return target;
}

}  // namespace hostfit
