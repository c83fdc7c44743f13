#include "core/data/label_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "core/base/little_endian.h"

namespace cuboid {
namespace {

void AppendCanonical(int64_t label, std::string& out) { AppendFixed(label, out); }

void AppendCanonical(const std::string& label, std::string& out) {
  AppendFixed(static_cast<uint32_t>(label.size()), out);
  out += label;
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
      for (int64_t at = first; at < end; ++at) AppendCanonical(labels[at], bytes);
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
