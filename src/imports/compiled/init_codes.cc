#include "imports/compiled/init_codes.h"

#include "base/error.h"
#include "base/path.h"
#include "base/session.h"
#include "imports/compiled/code_images.h"
#include "imports/compiled/early_walk.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

struct InitCodeMemo {
  std::mutex lock;
  std::map<Strings, std::shared_ptr<const Strings>> installed;           // so that equal lists are one
  std::map<WalkedInitCode::Key, std::unique_ptr<WalkedInitCode>> known;  // null for damaged files
};

Strings stems_in(const FileSystem& files, std::string_view folder) {
  Strings stems;
  for (const std::string& name : *files.shared_list(folder)) stems.emplace_back(cut(name, ".").first);
  return stems;
}

// It need not be exact: the import system has the last word.
Strings likely_installed(const Deployment& deployment, const python::Platform& platform) {
  Strings names;
  for (const Strings* folders : {&platform.site_packages, &platform.python_path}) {
    for (const std::string& folder : *folders) append_to(names, stems_in(deployment.files(), folder));
  }
  for (const auto& [module, place] : platform.module_places) names.emplace_back(python::top_level(module));
  for (const UnmetRequirement& unmet : deployment.unmet_requirements())
    names.push_back(replace_all(unmet.requirement->name, "-", "_"));
  std::ranges::sort(names);
  return names;
}

// Then a late import, or a late version, is far more likely to matter.
bool is_amiss(const Deployment& deployment, const python::Platform& platform) {
  return platform.lacks_distributions || !platform.lost_modules.empty() ||
         std::ranges::any_of(deployment.unmet_requirements(),
                             [](const UnmetRequirement& unmet) { return unmet.supplied != nullptr; });
}

// Any module may then die as it loads, so it matters which are surely imported.
bool has_old_cpu(const Deployment& deployment) {
  const auto setting = cpu_walk_setting(deployment);
  return setting && setting->is_deep;
}

}  // namespace

InitCodes::InitCodes(const Deployment& deployment, const python::Platform& platform)
    : session_(deployment.session()),
      build_{platform.minor, platform.free_threaded},
      proves_imports_(has_old_cpu(deployment)),
      is_thorough_(proves_imports_ || is_amiss(deployment, platform)) {
  const auto names = std::make_shared<const Strings>(likely_installed(deployment, platform));
  auto& memo = memo_of<InitCodeMemo>(session_);
  const std::scoped_lock lock(memo.lock);
  installed_ = memo.installed.try_emplace(*names, names).first->second;
}

const WalkedInitCode* InitCodes::of(const FileSystem& files, const LoadedFile& file, std::string_view module,
                                    const std::vector<LoadedFile>& libraries) const {
  constexpr size_t kMostLibraries = 4;
  if (!isa::family_of(file.facts->architecture_name())) return nullptr;
  // The init function may be a stub that calls a library of the package.
  std::vector<LoadedFile> entered = {file};
  for (const LoadedFile& library : libraries) {
    if (entered.size() <= kMostLibraries && library.facts->machine == file.facts->machine &&
        may_tell_of_imports(*library.facts))
      entered.push_back(library);
  }
  const bool is_package = base_name(file.path).starts_with("__init__.");
  WalkedInitCode::Key key{.module = std::string(module),
                          .package = std::string(is_package ? module : python::parent_module(module)),
                          .build = build_,
                          .neighbours = stems_in(files, parent_path(file.path)),
                          .installed = installed_,
                          .is_thorough = is_thorough_,
                          .proves_imports = proves_imports_};
  for (const LoadedFile& each : entered) key.files.push_back(each.facts);
  auto& memo = memo_of<InitCodeMemo>(session_);
  const std::scoped_lock lock(memo.lock);
  if (const auto known = memo.known.find(key); known != memo.known.end()) return known->second.get();
  std::unique_ptr<WalkedInitCode> code;
  try {
    WalkedInitCode::Images images;
    for (const LoadedFile& each : entered) images.push_back(shared_image(files, each, session_));
    code = std::make_unique<WalkedInitCode>(key, std::move(images));
  } catch (const Error&) {
    code = nullptr;
  }
  return memo.known.emplace(std::move(key), std::move(code)).first->second.get();
}

}  // namespace hostfit
