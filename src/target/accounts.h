#pragma once

#include <optional>

#include "target/target.h"

namespace hostfit {

struct Account {
  User user;
  std::string home;
};

// USER[:GROUP], each a name or a number, as a container engine reads it. Nothing for a name that the
// machine does not have.
std::optional<Account> find_account(std::string_view text, const FileSystem& files);
// HOME becomes the account's, unless the image itself sets one.
void set_account(const Account& account, Target& target);

}  // namespace hostfit
