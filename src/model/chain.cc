#include "model/chain.h"

namespace hostfit {

std::string name_of(Action action) {
  switch (action) {
    case Action::kImport: break;
    case Action::kLoad: return "load";
    case Action::kStart: return "start";
    case Action::kAudit: return "audit";
    case Action::kPolicy: return "policy";
    case Action::kHost: return "host";
    case Action::kWhy: return "why";
  }
  return "import";
}

std::string Loss::text() const {
  switch (kind) {
    case Kind::kModule: break;
    case Kind::kProgram: return "the program " + name;
    case Kind::kUsersOfLibrary: return "what uses " + name;
    case Kind::kCallersOfComponent: return "whatever calls " + name;
    case Kind::kGpu: return "the GPU: " + name + " falls back to the CPU";
    case Kind::kHeaders: return "building against these headers";
  }
  return "the module " + name;
}

}  // namespace hostfit
