#pragma once

#include <string>
#include <string_view>

namespace hostfit {

struct VenvSettings {
  std::string home;  // the folder of the interpreter that it was made from
  bool includes_system_sites = true;
};

// A pyvenv.cfg, as the module `site` reads it.
VenvSettings read_venv_settings(std::string_view text);

}  // namespace hostfit
