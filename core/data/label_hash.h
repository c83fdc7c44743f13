#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/data/labels.h"

// The hashes of labels, which are XXH3's. They are stored, so they can never change.
namespace cuboid {

using LabelHash = std::array<uint64_t, 2>;

// XXH3-128, chained over groups of labels. It is equal for equal labels in equal order, whether
// they came all at once or one by one.
struct LabelDigest {
  static constexpr int64_t kGroupLabels = 256;

  LabelHash hash{};
  LabelHash of_full_groups{};

  static LabelDigest Of(const Labels& labels);
  // For more labels. `rest` begins with those that followed the last full group.
  LabelDigest Continued(const Labels& rest) const;
};

// What an index files a label under.
uint64_t IndexHash(int64_t label);
uint64_t IndexHash(const std::string& label);

}  // namespace cuboid
