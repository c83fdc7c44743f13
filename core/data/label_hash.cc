#include "core/data/label_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <span>

#include "core/base/little_endian.h"

namespace cuboid {
namespace {

void AppendCanonical(std::span<const int64_t> labels, std::string& out) {
  out.append(reinterpret_cast<const char*>(labels.data()), labels.size_bytes());
}

void AppendCanonical(std::span<const std::string> labels, std::string& out) {
  for (const std::string& label : labels) {
    AppendFixed(static_cast<uint32_t>(label.size()), out);
    out += label;
  }
}

}  // namespace

LabelDigest LabelDigest::Of(const Labels& labels) {
  return LabelDigest{.of_full_groups = {labels.are_strings() ? 1U : 0U, 0}}.Continued(labels);
}

LabelDigest LabelDigest::Continued(const Labels& rest) const {
  LabelDigest digest{of_full_groups, of_full_groups};
  std::string bytes;
  for (int64_t first = 0; first < rest.size(); first += kGroupLabels) {
    const int64_t end = std::min(first + kGroupLabels, rest.size());
    bytes.clear();
    AppendFixed(digest.hash, bytes);
    rest.Visit([&](const auto& labels) {
      AppendCanonical(std::span(labels).subspan(first, end - first), bytes);
    });
    const XXH128_hash_t link = XXH3_128bits(bytes.data(), bytes.size());
    digest.hash = {link.low64, link.high64};
    if (end - first == kGroupLabels) digest.of_full_groups = digest.hash;
  }
  return digest;
}

uint64_t IndexHash(int64_t label) { return XXH3_64bits(&label, sizeof label); }
uint64_t IndexHash(const std::string& label) { return XXH3_64bits(label.data(), label.size()); }

}  // namespace cuboid
