#include "install/fetched_image.h"

#include <fmt/format.h>

#include "base/error.h"
#include "fetch/registry.h"
#include "target/image.h"

namespace hostfit {
namespace {

// As `docker save` lays them out.
TreePointer layout_of_pulled(const PulledImage& image) {
  const auto layout = std::make_shared<MemoryTree>();
  layout->add_file("config", file_of_bytes(Bytes::of_file(image.config)));
  Strings names;
  for (const std::string& layer : image.layers) {
    layout->add_file(std::to_string(names.size()), file_of_bytes(Bytes::of_file(layer)));
    names.push_back(fmt::format("\"{}\"", names.size()));
  }
  const std::string manifest = fmt::format(R"([{{"Config": "config", "Layers": [{}]}}])", join(names, ","));
  layout->add_file("manifest.json", file_of_bytes(Bytes(manifest)));
  return layout;
}

// So that a tag stands for one image throughout a call.
struct FetchedImages {
  std::mutex lock;
  std::map<std::pair<std::string, const Architecture*>, Target> known;
};

}  // namespace

Target fetch_image(const std::string& reference, const Architecture* wanted, Fetcher& fetcher) {
  const std::string name =
      reference.substr(reference.starts_with(kRegistryPrefix) ? kRegistryPrefix.size() : 0);
  auto& memo = memo_of<FetchedImages>(fetcher.session);
  if (const std::scoped_lock lock(memo.lock); memo.known.contains({name, wanted}))
    return memo.known.at({name, wanted});
  const PulledImage image = pull_image(name, wanted, fetcher);
  Target target =
      open_image_layout(std::string(kRegistryPrefix) + name, layout_of_pulled(image), {}, fetcher.session);
  const std::string& own = target.start.architecture;
  target.assumptions.push_back(
      fmt::format("the image is {}, for {}{}", image.digest, own,
                  wanted != nullptr && wanted->name != own ? ": it has none for " + wanted->name : ""));
  const std::scoped_lock lock(memo.lock);
  return memo.known.try_emplace({name, wanted}, std::move(target)).first->second;
}

}  // namespace hostfit
