#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/labels.h"

namespace cuboid {

// The layout of a hash index for so many labels, in pages. Each label has a 32-bit entry in its
// bucket: the number of its group of `LabelPage::kGroupLabels`, below a fingerprint.
class LabelIndex {
 public:
  explicit LabelIndex(int64_t labels);

  int64_t pages() const;
  std::vector<std::string> Encode(const Labels& labels) const;

  // The page for a label with this `IndexHash`.
  int64_t PageOf(uint64_t hash) const;
  // Where that label may be, and mostly is. Throws an `Error` if the page is damaged.
  std::vector<Range> Candidates(std::string_view page, uint64_t hash) const;

 private:
  int64_t BucketOf(uint64_t hash) const;
  int64_t BucketsIn(int64_t page) const;

  int64_t labels_;
  int64_t buckets_;
  uint32_t group_mask_;
};

}  // namespace cuboid
