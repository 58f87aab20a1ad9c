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
  using enum Background::Due;
  const Distribution* numpy = installed_numpy(deployment_);
  for (const isa::CodeImage* image : images) {
    ahead_.add(
        [this, image, numpy](const FileSystem&) {
          censuses_of({image}, early_walk_->setting(), deployment_.session());
          if (numpy != nullptr)
            numpy_need_of(image->file().facts, [&] { return image->bytes(); }, *numpy, deployment_.session());
          // Else one thread would unmap them all at the end.
          image->bytes().release_pages();
        },
        kAtEnd);
  }
  ahead_.add([this](const FileSystem&) { early_walk_->advance(); }, kAtEnd);
}

python::CompiledStartup Summaries::startup(const std::string& path, std::string_view module,
                                           const LoadResult& load) {
  const WalkedInitCode* code = startups_.code_of(path, module, load);
  // What is due at the end comes in long pieces, and only Cython's walks outlast those.
  while (code != nullptr && code->is_being_walked() &&
         ahead_.help(code->is_cython() ? Background::Due::kAtEnd : Background::Due::kSoon))
    continue;
  if (code != nullptr) ahead_.note_walk(*code);
  return startups_.of(path, module, code);
}

}  // namespace hostfit
