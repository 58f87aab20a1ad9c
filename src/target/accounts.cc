#include "target/accounts.h"

namespace hostfit {
namespace {

std::optional<uint32_t> id_in(std::string_view text) {
  const auto number = parse_number(text);
  return number && *number <= UINT32_MAX ? std::optional<uint32_t>(*number) : std::nullopt;
}

}  // namespace

std::optional<Account> find_account(std::string_view text, const FileSystem& files) {
  const auto [who, group] = cut(text, ":");
  std::optional<uint32_t> id = who == "root" || who.empty() ? 0 : id_in(who);
  Account account{.home = id == 0 ? "/root" : "/"};
  const std::string accounts = files.read_text("/etc/passwd"), groups = files.read_text("/etc/group");
  std::string_view name;
  for (const std::string_view line : words(accounts, "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() <= 5 || (id ? id_in(fields[2]) != id : fields[0] != who)) continue;
    name = fields[0];
    id = id_in(fields[2]);
    account = {{.group = id_in(fields[3]).value_or(0)}, std::string(fields[5])};
    break;
  }
  std::optional<uint32_t> own_group = group == "root" ? 0 : id_in(group);
  for (const std::string_view line : words(groups, "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() <= 3 || !id_in(fields[2])) continue;
    if (fields[0] == group) own_group = id_in(fields[2]);
    // A group that is named replaces all of the user's own.
    if (group.empty() && contains(words(fields[3], ","), name))
      account.user.other_groups.push_back(*id_in(fields[2]));
  }
  if (!id || (!group.empty() && !own_group)) return std::nullopt;
  account.user.id = *id;
  if (own_group) account.user.group = *own_group;
  return account;
}

void set_account(const Account& account, Target& target) {
  target.user = account.user;
  if (!target.start.sets_home) target.environment["HOME"] = account.home;
}

}  // namespace hostfit
