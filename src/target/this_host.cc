#include "target/this_host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

utsname this_kernel() {
  utsname names{};
  uname(&names);
  return names;
}

// mountinfo writes a space in a path as \040.
std::string unescape_mount_point(std::string_view path) {
  std::string plain(path);
  for (const auto& [code, character] :
       {std::pair("\\040", " "), {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}})
    plain = replace_all(plain, code, character);
  return plain;
}

std::map<std::string, bool> mounts_by_permission() {
  std::map<std::string, bool> mounts;
  std::ifstream table("/proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    const auto cells = words(line, " ");
    if (cells.size() < 6) continue;
    const std::string point = unescape_mount_point(cells[4]);
    // These hold no libraries, and differ from one login to the next.
    const auto is_below = [&](const char* top) { return is_within(point, top); };
    if (std::ranges::any_of(
            std::array{"/proc", "/sys", "/run/user", "/run/credentials", "/run/docker", "/run/containerd"},
            is_below))
      continue;
    const bool allowed = !contains(split(cells[5], ","), "noexec");
    std::erase_if(mounts, [&](const auto& covered) { return is_within(covered.first, point); });
    if (!allowed || !allows_execution(mounts, point)) mounts[point] = allowed;
  }
  return mounts;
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

Target this_host(Session& session) {
  Target target{
      .name = "this host", .files = local_files(session), .local_path = "/", .kind = Target::Kind::kHost};
  target.working_folder = local_real_path(".");
  target.page_size = sysconf(_SC_PAGESIZE);
  target.kernel = this_kernel().release;
  target.may_execute = mounts_by_permission();
  target.is_in_fips_mode = std::ifstream("/proc/sys/crypto/fips_enabled").get() == '1';
  target.gpu = read_gpu_host(FileSystem(target.files));
  if (Cpu cpu = this_cpu(); !cpu.features.empty()) target.cpu = std::move(cpu);
  for (char** setting = environ; *setting != nullptr; ++setting) {
    const auto [name, value] = cut(*setting, "=");
    // The launcher of the portable build renames what would disturb its own loader.
    constexpr std::string_view kHeld = "HOSTFIT_HELD_";
    target.environment.emplace(name.substr(name.starts_with(kHeld) ? kHeld.size() : 0), value);
  }
  return target;
}

}  // namespace hostfit
