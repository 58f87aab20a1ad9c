// useradd, adduser, groupadd, addgroup and usermod, of Debian and of BusyBox.
#include <fmt/format.h>

#include "builder/call.h"

namespace hostfit::builder {
namespace {

constexpr uint64_t kFirstPerson = 1000;

// /etc/passwd or /etc/group.
class AccountTable {
 public:
  AccountTable(const Call& call, std::string path)
      : stage_(call.stage), path_(std::move(path)), text_(call.read(path_)) {
    call.need_root();
  }

  // By its name or its number.
  std::optional<uint64_t> number_of(std::string_view wanted) const {
    for (const std::string_view line : words(text_, "\n")) {
      if (const auto fields = split(line, ":");
          fields.size() > 2 && (fields[0] == wanted || fields[2] == wanted))
        return parse_number(fields[2]);
    }
    return std::nullopt;
  }

  // The shadow tools count system accounts down from 999, and adduser up from 100.
  uint64_t free_number(bool is_system, bool counts_down) const {
    uint64_t number = !is_system ? kFirstPerson : counts_down ? kFirstPerson - 1 : 100;
    while (number_of(std::to_string(number))) is_system&& counts_down ? --number : ++number;
    return number;
  }

  void add(const std::string& line) { stage_.write(path_, (text_ += line + "\n")); }

  void add_member(const std::string& group, const std::string& user) {
    std::string changed;
    for (const std::string_view line : words(text_, "\n")) {
      const bool is_it = line.starts_with(group + ":") || has_text(line, ":x:" + group + ":");
      changed += fmt::format("{}{}{}\n", line, is_it && !line.ends_with(':') ? "," : "", is_it ? user : "");
    }
    stage_.write(path_, text_ = changed);
  }

 private:
  Stage& stage_;
  std::string path_;
  std::string text_;
};

const std::string& account_name(const Call& call) {
  if (call.line.operands.empty()) fail_build(call.line.name + " is given no name");
  return call.line.operands[0];
}

uint64_t given_number(const Call& call, std::string_view spellings, uint64_t otherwise) {
  const auto number = call.line.has(spellings) ? parse_number(call.line.value(spellings)) : otherwise;
  if (!number)
    fail_build(call.line.name + " is given a number that is none", "",
               "give its variable a value, as with --build-arg");
  return *number;
}

}  // namespace

void add_group(Call& call) {
  const CommandLine& line = call.line;
  AccountTable groups(call, "/etc/group");
  const std::string& name = account_name(call);
  if (line.operands.size() == 2) return groups.add_member(line.operands[1], name);
  if (groups.number_of(name)) {
    if (line.has("-f --force --system")) return;
    fail_build(fmt::format("the group {} is there already", name));
  }
  const uint64_t number =
      given_number(call, "-g --gid", groups.free_number(line.has("-r --system -S"), line.name == "groupadd"));
  groups.add(fmt::format("{}:x:{}:", name, number));
}

void add_user(Call& call) {
  const CommandLine& line = call.line;
  const bool is_shadows = line.role == "useradd", is_system = line.has("-r --system -S");
  const bool is_busybox = call.stage.files().link_at("/bin/sh").ends_with("busybox");
  AccountTable users(call, "/etc/passwd"), groups(call, "/etc/group");
  const std::string& name = account_name(call);
  if (line.operands.size() == 2) return groups.add_member(line.operands[1], name);
  if (!is_shadows && !is_busybox && line.has("-D -S -H"))
    fail_build("adduser is given options that only Alpine's has", "",
               "use --disabled-password, --system and --no-create-home");
  if (users.number_of(name)) fail_build(fmt::format("the user {} is there already", name));
  const uint64_t id = given_number(call, "-u --uid", users.free_number(is_system, is_shadows));
  const std::string named = line.value(is_shadows ? "-g --gid" : "--gid --ingroup -G");
  std::optional<uint64_t> group = groups.number_of(named.empty() ? name : named);
  if (!named.empty() && !group) group = call.stage.account_called(":" + named, line.name).user.group;
  if (users.number_of(std::to_string(id)) && !line.has("-o --non-unique"))
    fail_build(fmt::format("the user number {} is taken", id), "", "choose another");
  if (!group && (is_shadows ? line.has("-N --no-user-group") : is_system && !line.has("--group")))
    group = is_shadows ? 100 : 65534;
  if (!group) {
    group = groups.number_of(std::to_string(id)) ? groups.free_number(is_system, is_shadows) : id;
    groups.add(fmt::format("{}:x:{}:", name, *group));
  }
  // Since Debian 12, adduser gives a system account no home.
  const bool is_homeless = !is_shadows && !is_busybox && is_system &&
                           compare_versions(call.stage.libc_version(), "glibc 2.36") >= 0;
  const std::string home =
      line.value("-d --home-dir --home -h", is_homeless ? "/nonexistent" : "/home/" + name);
  users.add(fmt::format("{}:x:{}:{}::{}:{}", name, id, *group, home, line.value("-s --shell", "/bin/sh")));
  const std::string others = is_shadows ? line.value("-G --groups") : "";
  for (const std::string_view other : words(others, ",")) groups.add_member(std::string(other), name);
  const bool is_red_hats = contains(read_system_release(call.stage.files()).families, "fedora");
  const bool makes_home = !line.has("-M -H --no-create-home") && home != "/nonexistent" &&
                          (!is_shadows || line.has("-m --create-home") || (is_red_hats && !is_system));
  if (!makes_home || call.stage.files().resolve(home).is_folder()) return;
  const auto permissions = Permissions{0755, static_cast<uint32_t>(id), static_cast<uint32_t>(*group)};
  call.stage.put(home, {.kind = Entry::Kind::kFolder, .permissions = permissions});
}

void change_user(Call& call) {
  AccountTable groups(call, "/etc/group");
  const std::string others = call.line.value("-G --groups");
  for (const std::string_view other : words(others, ","))
    groups.add_member(std::string(other), account_name(call));
}

}  // namespace hostfit::builder
