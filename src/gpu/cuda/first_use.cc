#include "gpu/cuda/first_use.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "gpu/diagnostics.h"
#include "gpu_facts/cuda/frameworks.h"
#include "gpu_facts/cuda/kernel_fit.h"
#include "imports/back_ends.h"
#include "imports/process.h"

namespace hostfit {
namespace {

GpuAccess access_of(const Target& target) {
  if (!target.gpu.has_gpu()) return GpuAccess::kNoGpu;
  return target.gpu.hides_gpus(target.environment) ? GpuAccess::kHiddenByVariable : GpuAccess::kUsable;
}

// cuDNN 9 adds its own version to a bare name, and then less and less of it.
Strings names_to_try(const std::string& name, const CudaFile& opener) {
  if (!name.ends_with(".so")) return {name};
  Strings names = {name};
  for (const std::string_view part :
       words(opener.version.empty() ? opener.library->number : opener.version, "."))
    names.insert(names.begin(), fmt::format("{}.{}", names.front(), part));
  return names;
}

Strings sonames_in(const CudaFile& file, const std::string& stem) {
  Strings names;
  std::ranges::copy_if(file.facts->opens, std::back_inserter(names), [&](const std::string& name) {
    const auto library = cuda_library_named(name);
    return library && library->stem == stem && is_dotted_number(library->number);
  });
  return names;
}

class GpuSimulator {
 public:
  GpuSimulator(const Deployment& deployment, const Simulation& simulation)
      : deployment_(deployment), simulation_(simulation), scanner_(deployment.session()) {
    for (const BroughtFile& file : brought_files(simulation)) {
      loaded_.push_back(file);
      brought_by_.push_back(file.attempt);
    }
  }

  GpuUse run() {
    use_.access = access_of(deployment_.target());
    if (use_.access == GpuAccess::kUsable) {
      scan_loaded_files();
      open_libraries_of_frameworks();
      open_libraries();
      open_cudnn_parts();
      open_driver();
    } else {
      glance_at_loaded_files();
    }
    find_hidden_libraries();
    return std::move(use_);
  }

 private:
  CudaFile scan(const LoadedFile& file) {
    CudaFile scanned = scanner_.scan(deployment_.files(), deployment_.target().gpu, file);
    if (!scanned.library || !scanned.version.empty()) return scanned;
    // NVIDIA's wheels have the library's version.
    const Distribution* owner = deployment_.owner_of(file.path);
    if (owner && owner->key().starts_with("nvidia-")) scanned.version = owner->version;
    return scanned;
  }

  void glance_at_loaded_files() {
    for (size_t index = 0; index < loaded_.size(); ++index) {
      const LoadedFile& file = loaded_[index];
      const Resolved found = deployment_.files().resolve(file.path);
      if (found.is_file() && (deployment_.target().gpu.saved_libraries.contains(found.path) ||
                              shows_cuda_at_a_glance(*found.entry.file))) {
        use_.first_user = normal_path(file.path);
        use_.first_attempt = brought_by_[index];
        return;
      }
    }
  }

  void scan_loaded_files() {
    std::vector<CudaFile> scanned = scanner_.scan(deployment_.files(), deployment_.target().gpu, loaded_);
    for (size_t index = 0; index < scanned.size(); ++index) {
      if (use_.first_user.empty() && scanned[index].uses_cuda()) use_.first_user = scanned[index].path;
      if (scanned[index].uses_cuda() || scanned[index].library || !scanned[index].facts->looks_into.empty())
        use_.files.push_back({std::move(scanned[index]), brought_by_[index]});
    }
    if (!use_.files.empty()) allow_for_fallbacks();
  }

  void allow_for_fallbacks() {
    const auto hosts = hosts_of_back_ends(deployment_);
    for (LoadedCudaFile& file : use_.files) {
      const auto host = hosts.find(normal_path(file.attempt->path));
      if (host != hosts.end()) file.attempt = with_fallback(*file.attempt, host->second);
    }
    // NVIDIA's libraries do nothing by being preloaded, so they fare as their users do.
    const auto is_user = [](const LoadedCudaFile& file) { return !file.library && file.uses_cuda(); };
    const auto falls_back = [](const LoadedCudaFile& file) {
      return !file.attempt->is_mandatory() && file.attempt->lost &&
             file.attempt->lost->kind == Loss::Kind::kGpu;
    };
    const auto is_needed = [&](const LoadedCudaFile& file) {
      return is_user(file) && file.attempt->is_mandatory();
    };
    const auto user = std::ranges::find_if(use_.files, falls_back);
    if (user == use_.files.end() || std::ranges::any_of(use_.files, is_needed)) return;
    const Attempt* optional = user->attempt;
    for (LoadedCudaFile& file : use_.files) {
      if (file.attempt->is_mandatory() && cuda_library_named(file.attempt->path)) file.attempt = optional;
    }
  }

  const Attempt* with_fallback(const Attempt& attempt, const std::string& framework) {
    auto optional = std::make_shared<Attempt>(attempt);
    optional->role = Role::kOptional;
    optional->lost = {Loss::Kind::kGpu, framework};
    return use_.with_fallback.emplace_back(std::move(optional)).get();
  }

  static std::optional<size_t> handle_of(const Loader& loader, const FactsPointer& object) {
    const std::vector<LoadedFile> files = loader.loaded_files();
    const auto found = std::ranges::find(files, object, &LoadedFile::facts);
    return found == files.end() ? std::nullopt : std::optional<size_t>(found - files.begin());
  }

  // A process that has loaded the file as the attempt did, so that the RPATHs above it count.
  std::unique_ptr<Loader> process_holding(const LoadedCudaFile& file) const {
    const FactsPointer first = deployment_.files().object(file.attempt->path);
    if (first && first->is_program()) {
      auto loader = Loader::create(deployment_.loader(), deployment_.files());
      loader->start({file.attempt->path, first});
      return loader;
    }
    auto loader =
        (deployment_.python() ? Process::start_python(deployment_) : Process::start_plain(deployment_))
            .loader()
            .fork();
    // What Python code preloads is there before anything is searched for.
    for (const Attempt& attempt : simulation_.attempts) {
      const bool is_preload = !attempt.source_line.empty() && cuda_library_named(attempt.path);
      if (is_preload || attempt.path == file.attempt->path) loader->open(attempt.path, {.lazy = true});
    }
    if (!handle_of(*loader, file.object)) loader->open(file.path, {.lazy = true});
    return loader;
  }

  LateOpen open_late(Loader& loader, const CudaFile& opener, const Attempt* attempt, const Strings& names) {
    LateOpen late{opener, attempt, names};
    const size_t caller = handle_of(loader, opener.object).value_or(0);
    for (const std::string& name : names) {
      const LoadResult result = loader.open(name, {.lazy = true}, caller);
      const auto is_fatal = [](const Fault& fault) { return fault.effect != Fault::Effect::kRisk; };
      const auto fault = std::ranges::find_if(result.faults, is_fatal);
      if (fault == result.faults.end()) {
        late.found = scan(loader.loaded_files()[result.handle]);
        late.rule = result.resolutions.empty() ? SearchRule() : result.resolutions.front().rule;
        late.fault.reset();
        break;
      }
      // A file that is there and fails says more than a name that is absent.
      if (!late.fault || contains(names, late.fault->name)) late.fault = *fault;
    }
    if (late.fault && contains(names, late.fault->name)) late.off_path = copy_off_the_path(opener, names);
    return late;
  }

  std::string copy_off_the_path(const CudaFile& opener, const Strings& names) const {
    for (const std::string& name : names) {
      for (const InstalledFile& file : deployment_.native_files()) {
        if (base_name(file.path) == name && file.facts->machine == opener.object->machine) return file.path;
      }
      for (const std::string_view folder :
           {parent_path(opener.real_path), std::string_view("/usr/local/cuda/lib64")}) {
        if (deployment_.files().resolve(join_path(folder, name)).is_file()) return join_path(folder, name);
      }
    }
    return "";
  }

  // An import has brought it, so that opening it by its soname gives that copy.
  bool is_imported(const Strings& names) const {
    return std::ranges::any_of(use_.files, [&](const LoadedCudaFile& file) {
      return contains(names, file.object->soname) && !file.attempt->through.empty();
    });
  }

  void add_found(const LateOpen& late) {
    if (late.found && std::ranges::count(use_.files, late.found->object, &CudaFile::object) == 0)
      use_.files.push_back({*late.found, late.attempt});
  }

  // Nothing when no loaded file of the distribution uses CUDA, as in a build for CPUs or for ROCm.
  std::optional<CudaVersion> cuda_release_in(const Distribution* owner) const {
    std::optional<CudaVersion> release;
    for (const LoadedCudaFile& file : use_.files) {
      if (file.uses_cuda() && deployment_.owner_of(file.path) == owner)
        release = std::max(release, cuda_release_of(*file.object, *file.facts));
    }
    return release;
  }

  // Each folder begins with a variable. Empty when none holds such a file.
  std::string file_in(const Strings& folders, const Strings& names) const {
    for (const std::string& folder : folders) {
      const auto [variable, below] = cut(std::string_view(folder).substr(1), "/");
      const std::string value = value_in(deployment_.target().environment, std::string(variable));
      for (const std::string& root : variable == "SITE" ? deployment_.site_packages() : Strings{value}) {
        for (const std::string& name : names) {
          std::string path = join_path(join_path(root, below), name);
          const Resolved found = deployment_.files().resolve(path);
          if (!root.empty() && (found.is_file() || found.is_unseen())) return path;
        }
      }
    }
    return "";
  }

  LateOpen open_as(const GpuFramework& framework, Loader& loader, const LoadedCudaFile& file,
                   const Strings& names) {
    const std::string early = file_in(framework.folders_before, names);
    LateOpen late = open_late(loader, file, file.attempt, early.empty() ? names : Strings{early});
    const std::string last = late.fault && early.empty() ? file_in(framework.folders_after, names) : "";
    return last.empty() ? late : open_late(loader, file, file.attempt, {last});
  }

  void open_libraries_of(const GpuFramework& framework, const LoadedCudaFile& file) {
    const Distribution* owner = deployment_.owner_of(file.path);
    const auto release = cuda_release_in(owner);
    if (!release) return;
    const auto loader = process_holding(file);
    std::vector<LateOpen> opened;
    for (const Strings& names : framework.sonames(release->major)) {
      settled_.emplace(cuda_library_named(names.front()).value().stem, owner);
      if (!is_imported(names)) opened.push_back(open_as(framework, *loader, file, names));
    }
    const auto has_fault = [](const LateOpen& late) { return late.fault.has_value(); };
    const bool falls_back = framework.falls_back && std::ranges::any_of(opened, has_fault);
    // Then none of its GPU code runs either.
    for (LoadedCudaFile& own : use_.files) {
      if (falls_back && deployment_.owner_of(own.path) == owner)
        own.attempt = with_fallback(*own.attempt, framework.name);
    }
    for (LateOpen& late : opened) {
      late.is_one_of_set = true;
      if (falls_back) late.attempt = with_fallback(*late.attempt, framework.name);
      add_found(use_.libraries.emplace_back(std::move(late)));
    }
  }

  void open_libraries_of_frameworks() {
    for (size_t index = 0; index < loaded_.size() && !use_.files.empty(); ++index) {
      const std::string path = normal_path(loaded_[index].path);
      const Distribution* owner = deployment_.owner_of(path);
      const GpuFramework* framework = owner != nullptr ? gpu_framework_of(path, owner->version) : nullptr;
      if (framework != nullptr && !framework->opens.empty())
        open_libraries_of(*framework, {scan(loaded_[index]), brought_by_[index]});
    }
  }

  void open_libraries() {
    std::set<std::pair<Strings, const Distribution*>> tried;
    for (const LoadedCudaFile& file : std::vector(use_.files)) {
      for (const std::string& stem : file.facts->looks_into) {
        if (settled_.contains({stem, deployment_.owner_of(file.path)})) continue;
        const Strings named = sonames_in(file, stem);
        const Strings names = named.empty() ? sonames_by_search_path(file, stem) : named;
        if (names.empty() || is_imported(names) ||
            !tried.emplace(names, deployment_.owner_of(file.path)).second)
          continue;
        LateOpen& late =
            use_.libraries.emplace_back(open_late(*process_holding(file), file, file.attempt, names));
        late.is_named_in_full = !named.empty() && file.uses_cuda();
        add_found(late);
      }
    }
  }

  // A file that computes the soname still has the folder of NVIDIA's wheel on its search path.
  Strings sonames_by_search_path(const CudaFile& file, const std::string& stem) const {
    const std::string folders = file.object->runpath.value_or("") + file.object->rpath.value_or("");
    if (!has_text(folders, "/nvidia/" + stem.substr(3) + "/") && !has_text(folders, "/nvidia/cu13/"))
      return {};
    if (stem == "libcudnn") return {"libcudnn.so.9", "libcudnn.so.8"};
    for (const LoadedCudaFile& other : use_.files) {
      const auto release = cuda_release_of(*other.object, *other.facts);
      if (release && parent_path(other.path) == parent_path(file.path))
        return {fmt::format("{}.so.{}", stem, release->major)};
    }
    return {stem + ".so.13", stem + ".so.12", stem + ".so.11"};
  }

  // CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY is for installations that have only two of the parts.
  bool is_switched_off(const std::string& stem) const {
    return value_in(deployment_.target().environment, "CUDNN_LIB_CONFIG") == "GRAPH_JIT_ONLY" &&
           stem != "libcudnn_graph" && stem != "libcudnn_engines_runtime_compiled";
  }

  void open_cudnn_parts() {
    const auto front = std::ranges::find_if(use_.files, [](const LoadedCudaFile& file) {
      return file.library && file.library->stem == "libcudnn" && !file.facts->opens.empty();
    });
    if (front == use_.files.end()) return;
    const Attempt* attempt = front->attempt;
    const auto loader = process_holding(*front);
    std::set<std::string> tried;
    std::vector<CudaFile> openers = {*front};
    for (size_t next = 0; next < openers.size(); ++next) {
      const CudaFile opener = openers[next];
      // The first part is a dependency of the others, and so decides which copy they all get.
      Strings names = opener.facts->opens;
      std::ranges::stable_partition(names, [](const std::string& name) {
        return has_text(name, "_graph") || has_text(name, "_ops_infer");
      });
      for (const std::string& name : names) {
        const auto part = cuda_library_named(name);
        if (!part || !part->stem.starts_with("libcudnn_") || !tried.insert(part->stem).second ||
            (opener.library->number != "8" && is_switched_off(part->stem)))
          continue;
        const LateOpen& late =
            use_.cudnn_parts.emplace_back(open_late(*loader, opener, attempt, names_to_try(name, opener)));
        if (!late.found || !late.found->library) continue;
        openers.push_back(*late.found);
        add_found(late);
      }
    }
  }

  // The first runtime that starts opens it for all.
  void open_driver() {
    auto first = std::ranges::find_if(use_.files, [](const LoadedCudaFile& file) {
      return file.facts->has_runtime ||
             std::ranges::count(file.object->dependencies, kDriverLibrary, &Dependency::name) != 0;
    });
    const auto user = std::ranges::find_if(use_.files, &CudaFile::uses_cuda);
    if (user == use_.files.end()) return;
    if (first == use_.files.end() || (user->attempt->is_mandatory() && !first->attempt->is_mandatory()))
      first = user;
    use_.driver = open_late(*process_holding(*first), *first, first->attempt, {std::string(kDriverLibrary)});
  }

  void find_hidden_libraries() {
    for (size_t index = 0; index < loaded_.size(); ++index) {
      const LoadedFile& file = loaded_[index];
      const auto library = cuda_library_named(file.facts->soname);
      const auto holds_it = [&](const std::string& site) { return is_within(normal_path(file.path), site); };
      if (!library || library->is_from_driver() || std::ranges::any_of(deployment_.site_packages(), holds_it))
        continue;
      for (const InstalledFile& copy : deployment_.native_files()) {
        if (copy.facts == file.facts || copy.facts->soname != file.facts->soname) continue;
        HiddenLibrary pair{{scan(file), brought_by_[index]}, scan({copy.path, copy.facts})};
        const bool is_older = is_dotted_number(pair.taken.version) && is_dotted_number(pair.hidden.version) &&
                              compare_common_parts(pair.taken.version, pair.hidden.version) < 0;
        if (is_older) use_.hidden.push_back(std::move(pair));
      }
    }
  }

  const Deployment& deployment_;
  const Simulation& simulation_;
  CudaScanner scanner_;
  std::vector<LoadedFile> loaded_;
  std::vector<const Attempt*> brought_by_;
  std::set<std::pair<std::string, const Distribution*>> settled_;  // the stems that a framework's row names
  GpuUse use_;
};

}  // namespace

GpuUse simulate_gpu_use(const Deployment& deployment, const Simulation& simulation) {
  return GpuSimulator(deployment, simulation).run();
}

}  // namespace hostfit
