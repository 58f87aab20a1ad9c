// What checked code may learn of the machine.
//
// The code is untrusted, and whatever it reads can end up in a report that is shared. So it reads only the
// Python environment, and lists only that and the folders where software is installed. Nothing that the code
// does, such as changing sys.path, widens this.
#pragma once

#include "python/machine.h"

namespace hostfit::python {

class Visibility {
 public:
  explicit Visibility(Machine& machine) : machine_(machine) {}

  // For a folder that one of the user's own .pth files names.
  void add_folder(std::string folder) { added_.push_back(std::move(folder)); }

  // Its contents, as text or as a module.
  bool may_read(std::string_view path);
  // Its names, or where it leads.
  bool may_list(std::string_view path);

 private:
  bool is_in(const Strings& folders, std::string_view path);

  Machine& machine_;
  Strings added_;
};

}  // namespace hostfit::python
