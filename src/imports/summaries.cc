#include "imports/summaries.h"

#include "imports/parsed_sources.h"
#include "imports/projects/numpy.h"

namespace hostfit {

std::shared_ptr<const python::ParsedSource> Summaries::source(std::string_view path) {
  auto source = parsed_source(deployment_.files().resolve(path).entry.file, deployment_.session());
  ahead_.note_source(std::string(path), source);
  return source;
}

std::shared_ptr<EarlyWalk> Summaries::begin_early_walk() {
  // A deep one takes too long to be made on the chance.
  if (const auto setting = cpu_walk_setting(deployment_);
      setting && !setting->is_deep && ahead_.has_threads())
    early_walk_ = std::make_shared<EarlyWalk>(deployment_, *setting);
  return early_walk_;
}

void Summaries::note_load(const LoadResult& result, bool as_module) {
  const auto images =
      early_walk_ ? early_walk_->note_load(result, as_module) : std::vector<const isa::CodeImage*>();
  if (images.empty()) return;
  ahead_.add([this, images, has_numpy = installed_numpy(deployment_) != nullptr](const FileSystem&) {
    censuses_of(images, early_walk_->setting(), deployment_.session());
    for (const isa::CodeImage* image : images) {
      if (has_numpy)
        numpy_build_of(image->file().facts, [&] { return image->bytes(); }, deployment_.session());
    }
  });
  ahead_.add([this](const FileSystem&) { early_walk_->advance(); });
}

python::CompiledStartup Summaries::startup(const std::string& path, std::string_view module,
                                           const LoadResult& load) {
  const WalkedInitCode* code = startups_.code_of(path, module, load);
  while (code != nullptr && code->is_being_walked() && ahead_.help()) continue;
  if (code != nullptr) ahead_.note_walk(*code);
  return startups_.of(path, module, code);
}

}  // namespace hostfit
