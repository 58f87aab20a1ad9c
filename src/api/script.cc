#include "api/script.h"

#include "base/error.h"
#include "base/path.h"
#include "model/python_program.h"
#include "python/syntax/syntax.h"

namespace hostfit {

InputPointer read_script(const std::string& path, bool is_among_packages, Session& session) {
  if (path.empty()) return nullptr;
  try {
    python::Arena arena;
    const Bytes bytes = Bytes::of_file(path);
    python::parse_module(bytes.view(), arena, session.limits());
  } catch (const Error& error) {
    fail("--script {}: {}", path, error.what());
  }
  const std::string real = local_real_path(path).substr(1);
  const std::string folder(parent_path(real));
  Input input{.given = path,
              .mounts = {{.tree = local_files(session), .scope = real, .top = folder, .left_out = {real}}},
              .sites = {folder},
              .site_route = Input::SiteRoute::kScript,
              .contents = Lazy<InputContents>([] { return InputContents{.has_python_sources = true}; })};
  if (is_among_packages) input.entry_modules = {std::string(kMainModule)};
  return std::make_shared<const Input>(std::move(input));
}

}  // namespace hostfit
