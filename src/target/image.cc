#include "target/image.h"

#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "target/accounts.h"
#include "target/apptainer.h"
#include "target/loader_probe.h"
#include "tree/given_file.h"
#include "tree/layered_tree.h"

namespace hostfit {
namespace {

using Document = nlohmann::json;

// One image of a layout, for one platform.
struct Manifest {
  Strings tags;
  std::string config_path;
  Strings layers;
  std::string architecture;
  std::string variant;
};

// Its files are reached through a FileSystem, so that neither a name nor a link leads out of the layout.
class ImageLayout {
 public:
  explicit ImageLayout(const TreePointer& tree) : files_(tree) {
    if (files_.resolve("/index.json").is_file()) add_index(document("/index.json"), {}, 0);
    if (!manifests_.empty() || !files_.resolve("/manifest.json").is_file()) return;
    for (const Document& image : document("/manifest.json")) {
      const Document tags = image.value("RepoTags", Document());
      add({tags.is_null() ? Strings() : tags.get<Strings>(), image.at("Config"), image.at("Layers")});
    }
  }

  const std::vector<Manifest>& manifests() const { return manifests_; }

  Bytes read(const std::string& path) const {
    const auto bytes = files_.read(path);
    if (!bytes) fail("the image lacks {}", path);
    return *bytes;
  }

  Document document(const std::string& path) const {
    constexpr size_t kLargestDocument = size_t{16} << 20;
    constexpr int kDeepestNesting = 64;
    const Bytes bytes = read(path);
    if (bytes.size() > kLargestDocument) fail("{} is too large for a manifest", path);
    return Document::parse(bytes.view(), [&](int depth, Document::parse_event_t, const Document&) {
      if (depth > kDeepestNesting) fail("{} is nested too deeply", path);
      return true;
    });
  }

 private:
  static std::string blob_path(const Document& descriptor) {
    return "blobs/" + replace_all(descriptor.at("digest").get<std::string>(), ":", "/");
  }

  void add_index(const Document& index, const Strings& outer_tags, int depth) {
    constexpr int kDeepestIndex = 4;
    constexpr size_t kMostManifests = 4096;
    for (const Document& descriptor : index.at("manifests")) {
      if (depth > kDeepestIndex || ++visited_ > kMostManifests) fail("the image's indexes form a loop");
      // An index lists every platform, and often only one of them was saved.
      if (!files_.resolve(blob_path(descriptor)).is_file()) continue;
      Strings tags = outer_tags;
      for (const char* key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
        const std::string tag = descriptor.value("annotations", Document::object()).value(key, "");
        if (!tag.empty()) tags.push_back(tag);
      }
      const Document found = document(blob_path(descriptor));
      if (found.contains("manifests")) {
        add_index(found, tags, depth + 1);
        continue;
      }
      Manifest manifest{tags, blob_path(found.at("config"))};
      for (const Document& layer : found.at("layers")) manifest.layers.push_back(blob_path(layer));
      manifest.variant = descriptor.value("platform", Document::object()).value("variant", "");
      add(std::move(manifest));
    }
  }

  void add(Manifest manifest) {
    const Document config = document(manifest.config_path);
    // Attestations and signatures are listed like images.
    if (config.value("os", "") != "linux") return;
    const std::string named = config.value("architecture", "");
    const Architecture* known = image_architecture(named);
    manifest.architecture = known ? known->name : named;
    // A runtime chooses by what the index says.
    if (manifest.variant.empty()) manifest.variant = config.value("variant", "");
    const auto same = std::ranges::find(manifests_, manifest.config_path, &Manifest::config_path);
    if (same == manifests_.end()) return manifests_.push_back(std::move(manifest));
    same->tags.insert(same->tags.end(), manifest.tags.begin(), manifest.tags.end());
  }

  FileSystem files_;
  std::vector<Manifest> manifests_;
  size_t visited_ = 0;
};

Manifest choose_manifest(std::vector<Manifest> manifests, const ImageChoice& choice) {
  if (manifests.empty()) fail("it holds no Linux image");
  Strings all_tags;
  for (const Manifest& manifest : manifests) {
    if (!manifest.tags.empty()) add_once(all_tags, manifest.tags.front());
  }
  const auto is_chosen = [&](const std::string& tag) {
    return tag == choice.tag || tag.ends_with(":" + choice.tag) || tag.ends_with("/" + choice.tag);
  };
  std::erase_if(manifests, [&](const Manifest& each) {
    return !choice.tag.empty() && std::ranges::none_of(each.tags, is_chosen);
  });
  if (manifests.empty())
    fail("it has no image {}, only {}", choice.tag,
         all_tags.empty() ? "untagged ones" : list_in_words(all_tags));

  utsname kernel{};
  uname(&kernel);
  std::string architecture = manifests.front().architecture;
  for (const std::string& better :
       {std::string(kernel.machine), choice.architecture ? choice.architecture->name : ""}) {
    if (std::ranges::count(manifests, better, &Manifest::architecture) != 0) architecture = better;
  }
  std::erase_if(manifests, [&](const Manifest& each) { return each.architecture != architecture; });
  if (std::ranges::any_of(manifests,
                          [&](const Manifest& each) { return each.tags != manifests.front().tags; }))
    fail("it holds several images; name one as PATH:TAG, with {}", list_in_words(all_tags, 6, "or"));
  return manifests.front();
}

TreePointer stack_layers(const ImageLayout& layout, const Strings& paths, Session& session) {
  constexpr size_t kMostLayers = 1024;
  if (paths.size() > kMostLayers) fail("the image has too many layers");
  std::vector<Bytes> archives;
  for (const std::string& path : paths) archives.push_back(layout.read(path));
  const auto in_layer = [](size_t index, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      fail("layer {}: {}", index + 1, error.what());
    }
  };
  std::vector<std::vector<ArchiveMember>> layers(archives.size());
  const Progress progress(session, "reading layers", archives.size());
  parallel_for(session, archives.size(), [&](size_t index) {
    if (archives[index].size() != 0)
      in_layer(index, [&] { layers[index] = read_archive(archives[index], session.limits()); });
    progress.advance(1);
  });
  auto tree = std::make_shared<LayeredTree>(session.limits());
  for (size_t index = 0; index < layers.size(); ++index)
    in_layer(index, [&] { tree->add_layer(layers[index]); });
  return tree;
}

void apply_config(const Document& document, Target& target) {
  const Document config = document.value("config", Document());
  if (!config.is_object()) return;
  // Engines read null as they do a key that is left out.
  const auto text_of = [&](const char* key) {
    const Document value = config.value(key, Document());
    return value.is_null() ? std::string() : value.get<std::string>();
  };
  for (const Document& setting : config.value("Env", Document())) {
    const auto [name, value] = cut(setting.get_ref<const std::string&>(), "=");
    target.environment[std::string(name)] = value;
  }
  target.working_folder = normal_path(join_path("/", text_of("WorkingDir")));
  const auto add_words = [&](const char* part, Strings& words) {
    for (const Document& word : config.value(part, Document())) words.push_back(word);
  };
  add_words("Entrypoint", target.start.command);
  target.start.entrypoint_size = target.start.command.size();
  add_words("Cmd", target.start.command);
  add_words("Shell", target.start.shell);
  add_words("OnBuild", target.start.triggers);
  const Document volumes = config.value("Volumes", Document());
  for (const auto& volume : volumes.items()) target.volumes.push_back(normal_path(volume.key()));
  target.start.sets_home = target.environment.contains("HOME");
  const std::string& user = target.start.user = text_of("User");
  if (const auto account = find_account(user, FileSystem(target.files))) {
    set_account(*account, target);
  } else {
    target.start.absent_user = user;
  }
}

}  // namespace

const Architecture* image_architecture(std::string_view name) {
  return find_architecture(name == "386" ? "i686" : name == "arm" ? "armv7l" : name);
}

bool is_image_layout(const TreePointer& tree) {
  if (tree->entry("oci-layout").file && tree->entry("index.json").file) return true;
  const std::string manifest = FileSystem(tree).read_text("/manifest.json");
  return has_text(manifest, "\"Layers\"") && has_text(manifest, "\"Config\"");
}

bool is_machine(const TreePointer& tree) {
  const FileSystem files(tree);
  return is_image_layout(tree) || files.resolve(main_loader_path(files, nullptr, std::nullopt)).is_file();
}

Target open_image(const std::string& name, const std::string& path, const ImageChoice& choice,
                  Session& session) {
  const TreePointer tree = open_given_tree(path, session);
  if (is_image_layout(tree)) return open_image_layout(name, tree, choice, session);
  Target target{.name = name, .files = tree, .kind = Target::Kind::kImage};
  read_apptainer_settings(target);
  return target;
}

Target open_image_layout(const std::string& name, const TreePointer& tree, const ImageChoice& choice,
                         Session& session) {
  Target target{.name = name, .files = tree, .kind = Target::Kind::kImage};
  try {
    const ImageLayout layout(target.files);
    const Manifest manifest = choose_manifest(layout.manifests(), choice);
    target.files = stack_layers(layout, manifest.layers, session);
    apply_config(layout.document(manifest.config_path), target);
    target.start.architecture = manifest.architecture;
    target.start.variant = manifest.variant;
    target.gpu.is_container_image = true;
  } catch (const Document::exception& error) {
    // The parser goes on to quote what it was reading, which may be a variable.
    fail("a manifest of the image is damaged: {}", cut(cut(error.what(), "] ").second, "; last read").first);
  }
  return target;
}

}  // namespace hostfit
