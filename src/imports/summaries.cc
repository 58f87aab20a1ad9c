#include "imports/summaries.h"

#include "imports/compiled/side_effects.h"
#include "imports/parsed_sources.h"
#include "imports/projects/numpy.h"

namespace hostfit {

void Summaries::set_platform(std::shared_ptr<const python::Platform> platform) {
  platform_ = std::move(platform);
  startups_.emplace(deployment_, *platform_, codes_.emplace(deployment_, *platform_));
  ahead_.begin_walks(*codes_);
}

std::shared_ptr<const python::ParsedSource> Summaries::source(std::string_view path) {
  auto source = parsed_source(deployment_.files().resolve(path).entry.file, deployment_.session());
  ahead_.note_source(std::string(path), source);
  if (source && source->bytes().is_mapped_file() && early_walk_)
    used_until_the_end_.push_back(source->bytes());
  return source;
}

void Summaries::begin_early_walk() {
  // A deep one takes too long to be made on the chance.
  if (const auto setting = cpu_walk_setting(deployment_);
      setting && !setting->is_deep && ahead_.has_threads())
    early_walk_.emplace(deployment_, *setting);
}

std::unique_ptr<isa::ProcessWalker> Summaries::take_early_walk(const isa::CodeLoads& code) {
  ahead_.stop_reading();
  for (const Bytes& bytes : std::exchange(used_until_the_end_, {})) ahead_.release_later(bytes);
  if (!early_walk_) return nullptr;
  while (early_walk_->is_advancing() && ahead_.help(Background::Due::kAtEnd)) continue;
  return early_walk_->take_for(code);
}

void Summaries::note_system_file(const LoadedFile& file) {
  if (!ahead_.has_threads() || !file.facts) return;
  if (const Resolved found = deployment_.files().resolve(file.path); found.is_file())
    used_until_the_end_.push_back(found.entry.file->mapped_bytes());
}

void Summaries::catch_up() {
  while (ahead_.help(Background::Due::kAtEnd)) continue;
}

void Summaries::note_walks_done(const isa::CodeLoads& code) {
  for (const isa::CodeImage* image : code.images()) ahead_.release_later(image->bytes());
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
          sets_fast_math(image->file(), image->bytes(), deployment_.session());
          if (numpy != nullptr)
            numpy_need_of(image->file().facts, [&] { return image->bytes(); }, *numpy, deployment_.session());
        },
        kAtEnd);
  }
  const auto advance = [this](const FileSystem&) {
    for (const isa::CodeImage* image : early_walk_->advance()) ahead_.release_later(image->bytes());
  };
  ahead_.add(advance, kAtEndAndLong);
}

python::CompiledStartup Summaries::startup(const std::string& path, std::string_view module,
                                           const LoadResult& load) {
  const WalkedInitCode* code = startups_->code_of(path, module, load);
  // Only Cython's walks outlast the long pieces of work.
  while (code != nullptr && code->is_being_walked() &&
         ahead_.help(code->is_cython() ? Background::Due::kAtEndAndLong : Background::Due::kAtEnd))
    continue;
  if (code != nullptr) ahead_.note_walk(*code);
  return startups_->of(path, module, code);
}

}  // namespace hostfit
