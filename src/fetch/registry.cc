#include "fetch/registry.h"

#include <sys/utsname.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "fetch/cache.h"
#include "target/image.h"

namespace hostfit {
namespace {

using RegistryDocument = nlohmann::json;

bool is_present(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

// It goes into paths and arguments, so it is checked first.
FileHash digest_called(std::string_view text) {
  const auto hash =
      text.starts_with("sha256:") || text.starts_with("sha512:") ? parse_hash(text) : std::nullopt;
  if (!hash) fail("a digest must be sha256: or sha512: and its digits");
  return *hash;
}

FileHash digest_of_descriptor(const RegistryDocument& descriptor) {
  return digest_called(descriptor.at("digest").get<std::string>());
}

std::string cached_blob(const FileHash& digest) { return cache_folder() + "/images/blobs/" + digest.digest; }
// Under the digest of the compressed bytes.
std::string cached_layer(const FileHash& digest) {
  return cache_folder() + "/images/layers/" + digest.digest;
}

bool has_signature_policy() {
  const char* home = std::getenv("HOME");
  return is_present("/etc/containers/policy.json") ||
         (home != nullptr && is_present(join_path(home, ".config/containers/policy.json")));
}

class Repository {
 public:
  Repository(std::string name, const Fetcher& fetcher) : name_(std::move(name)), fetcher_(fetcher) {}

  FileHash digest_of_tag(const std::string& tag) const {
    const std::string note = cache_folder() + "/images/tags/" + hash_of(name_ + ":" + tag).digest;
    if (fetcher_.offline && is_present(note)) return digest_called(Bytes::of_file(note).view());
    const ScratchFolder scratch;
    const std::string text = ask_manifest(name_ + ":" + tag, scratch);
    FileHash digest = hash_of(text);
    move_into_cache(scratch.write("manifest", text), cached_blob(digest));
    move_into_cache(scratch.write("tag", digest.text()), note);
    return digest;
  }

  RegistryDocument manifest(const FileHash& digest) const {
    constexpr size_t kLargestManifest = size_t{4} << 20;
    constexpr int kDeepestNesting = 64;
    if (!is_present(cached_blob(digest))) {
      const ScratchFolder scratch;
      const std::string text = ask_manifest(name_ + "@" + digest.text(), scratch);
      verify_hashes("its manifest", text, {digest});
      move_into_cache(scratch.write("manifest", text), cached_blob(digest));
    }
    const Bytes bytes = Bytes::of_file(cached_blob(digest));
    if (bytes.size() > kLargestManifest) fail("its manifest is too large");
    return RegistryDocument::parse(bytes.view(), [](int depth, auto, const RegistryDocument&) {
      if (depth > kDeepestNesting) fail("its manifest is nested too deeply");
      return true;
    });
  }

  // The first of `blobs` is the configuration.
  void fetch_blobs(const FileHash& manifest, const FileHashes& blobs) const {
    const auto place_of = [&](size_t index) {
      return (index == 0 ? cached_blob : cached_layer)(blobs[index]);
    };
    std::vector<size_t> missing;
    for (size_t index = 0; index < blobs.size(); ++index) {
      if (!is_present(place_of(index))) missing.push_back(index);
    }
    if (missing.empty()) return;
    const Progress progress(fetcher_.session, "fetching the image", 0);
    const ScratchFolder scratch;
    const std::string source = name_ + "@" + manifest.text(), folder = scratch.path() + "/image";
    // Unlike oci:, dir: leaves each blob as it is.
    Strings copy = {"copy", "--quiet", "docker://" + source, "dir:" + folder};
    if (!has_signature_policy()) copy.insert(copy.begin(), "--insecure-policy");
    run(copy, {"pull", "--format", "oci", source, folder}, scratch);
    parallel_for(fetcher_.session, missing.size(), [&](size_t turn) {
      const FileHash& digest = blobs[missing[turn]];
      std::string path = join_path(folder, digest.digest);
      if (!is_present(path)) path = fmt::format("{}/blobs/{}/{}", folder, digest.algorithm, digest.digest);
      if (!is_present(path)) fail("the registry did not give {}", digest.text());
      const Bytes bytes = Bytes::of_file(path);
      verify_hashes("a blob of the image", bytes.view(), {digest});
      keep_decompressed(bytes, place_of(missing[turn]), fetcher_.session);
    });
  }

 private:
  std::string ask_manifest(const std::string& source, const ScratchFolder& scratch) const {
    return run({"inspect", "--raw", "docker://" + source}, {"manifest", source}, scratch);
  }

  std::string run(const Strings& for_skopeo, const Strings& for_crane, const ScratchFolder& scratch) const {
    if (fetcher_.offline) fail("--offline: the image is not in the cache ({})", cache_folder());
    Command command{find_program("skopeo", fetcher_), for_skopeo, "registry"};
    if (command.program.empty()) command = {find_program("crane", fetcher_), for_crane, "registry"};
    if (command.program.empty())
      fail("fetching an image needs skopeo or crane on PATH; or give what `docker save` writes");
    ProgramResult result = run_program(command, scratch, fetcher_);
    if (result.status == 0) return std::move(result.output);
    // skopeo logs the time too.
    if (has_text(result.errors, "level=fatal msg=\""))
      result.errors = replace_all(trim(cut(result.errors, "level=fatal msg=").second, "\" "), "\\\"", "\"");
    fail("{} could not fetch it: {}", base_name(command.program), result.complaint());
  }

  std::string name_;
  const Fetcher& fetcher_;
};

FileHash choose_platform(const RegistryDocument& index, const Architecture* wanted) {
  utsname kernel{};
  uname(&kernel);
  const Architecture* own = find_architecture(kernel.machine);
  const RegistryDocument* best = nullptr;
  int best_rank = -1;
  for (const RegistryDocument& descriptor : index.at("manifests")) {
    const RegistryDocument platform = descriptor.value("platform", RegistryDocument::object());
    // Attestations are listed like images.
    if (platform.value("os", "linux") != "linux") continue;
    const Architecture* architecture = image_architecture(platform.value("architecture", ""));
    const bool is_usual = contains(Strings{"", "v1", "v7", "v8"}, platform.value("variant", ""));
    const int fit = architecture == nullptr ? 0 : architecture == wanted ? 2 : architecture == own ? 1 : 0;
    if (const int rank = fit * 2 + (is_usual ? 1 : 0); rank > best_rank) {
      best = &descriptor;
      best_rank = rank;
    }
  }
  if (best == nullptr) fail("it holds no Linux image");
  return digest_of_descriptor(*best);
}

}  // namespace

void check_image_reference(std::string_view reference) {
  const auto [name, digest] = cut(reference, "@");
  const auto is_allowed = [](char c) { return in_word(c) || contains(std::string_view(".-/:"), c); };
  if (name.empty() || !in_word(name[0]) || !std::ranges::all_of(name, is_allowed) ||
      (has_text(reference, "@") && !digest.starts_with("sha256:") && !digest.starts_with("sha512:")))
    fail(
        "an image's name is [HOST/]NAME[:TAG][@DIGEST]; for credentials, use `skopeo login` or `docker "
        "login`");
  if (!digest.empty()) digest_called(digest);
}

PulledImage pull_image(const std::string& reference, const Architecture* wanted, const Fetcher& fetcher) {
  constexpr int kDeepestIndex = 4;
  check_image_reference(reference);
  const auto [tagged, pinned] = cut(reference, "@");
  const std::string tag(cut(base_name(tagged), ":").second);
  const Repository repository(
      std::string(tagged.substr(0, tagged.size() - (tag.empty() ? 0 : tag.size() + 1))), fetcher);
  FileHash digest =
      pinned.empty() ? repository.digest_of_tag(tag.empty() ? "latest" : tag) : digest_called(pinned);
  PulledImage image{digest.text()};
  try {
    RegistryDocument manifest = repository.manifest(digest);
    for (int depth = 0; manifest.contains("manifests") && depth < kDeepestIndex; ++depth)
      manifest = repository.manifest(digest = choose_platform(manifest, wanted));
    if (!manifest.contains("layers")) fail("its manifest is not that of an OCI or Docker 2 image");
    FileHashes blobs = {digest_of_descriptor(manifest.at("config"))};
    for (const RegistryDocument& layer : manifest.at("layers"))
      image.layers.push_back(cached_layer(blobs.emplace_back(digest_of_descriptor(layer))));
    image.config = cached_blob(blobs.front());
    repository.fetch_blobs(digest, blobs);
  } catch (const RegistryDocument::exception&) {
    fail("its manifest is damaged");
  }
  return image;
}

}  // namespace hostfit
