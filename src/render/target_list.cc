// The output of `targets`.
#include "hostfit/targets.h"
#include "render/format_table.h"
#include "render/grid.h"
#include "render/json.h"
#include "render/page.h"

namespace hostfit {
namespace {

void write_grid(const std::vector<Strings>& rows, Page& page) {
  if (rows.size() < 2) return;
  page.blank();
  Page::Style style = Page::Style::kBold;
  for (const std::string& line : aligned_lines(rows, 0))
    page.line(line, std::exchange(style, Page::Style::kPlain));
}

std::string list_as_text(const TargetList& list, const RenderOptions& options) {
  Page page(options);
  std::vector<Strings> rows = {{"--target", "also", "C library", "GLIBCXX", "Python", "architectures"}};
  for (const BuiltInTarget& target : list.targets) {
    rows.push_back({target.name, target.codename, target.libc, target.glibcxx, target.python,
                    join(target.architectures, " ")});
  }
  for (const NamedHardware& each : list.hardware) {
    if (each.flag != rows.front().front()) write_grid(std::exchange(rows, {{each.flag, "", "also"}}), page);
    rows.push_back({each.name, each.description, join(each.aliases, " ")});
  }
  write_grid(rows, page);
  if (!list.hardware.empty()) {
    write_grid({{"--target", "images"},
                {"debian:N-slim", "Debian 11 to 13, with all their libraries by name"},
                {"python:X[-slim][-CODENAME]", "the same for Docker's Python images"},
                {"distroless/NAME-debianN", "static, base-nossl, base, cc or python3"},
                {"scratch", "an empty image"},
                {"docker://NAME", "any other, fetched by skopeo or crane"}},
               page);
  }
  return page.finish();
}

std::string list_as_json(const TargetList& list, const RenderOptions&) {
  Json body = {{"targets", Json::array()}, {"hardware", Json::array()}};
  for (const BuiltInTarget& target : list.targets) {
    body["targets"].push_back({{"name", target.name},
                               {"codename", or_null(target.codename)},
                               {"architectures", target.architectures},
                               {"libc", target.libc},
                               {"glibcxx", or_null(target.glibcxx)},
                               {"python", or_null(target.python)},
                               {"cpu_baseline", or_null(target.cpu_baseline)},
                               {"basis", target.basis}});
  }
  for (const NamedHardware& each : list.hardware) {
    body["hardware"].push_back({{"flag", each.flag},
                                {"name", each.name},
                                {"aliases", each.aliases},
                                {"description", each.description}});
  }
  return json_document("targets", list.errors, body);
}

}  // namespace

std::string render(const TargetList& list, const RenderOptions& options) {
  return render_with(std::to_array<Format<TargetList>>({{"text", list_as_text}, {"json", list_as_json}}),
                     list, options);
}

}  // namespace hostfit
