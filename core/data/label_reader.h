#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/data/label_page.h"
#include "core/data/label_set.h"

namespace cuboid {

// Reads and searches a label set, and fetches only the pages that this needs. It keeps those that
// it has searched or picked from, so it is meant for one task. Not thread-safe.
class LabelReader {
 public:
  // Gives the objects of a segment with these numbers. One of format 1 comes as a `LabelPage` too.
  using Fetch = std::function<std::vector<PageBytes>(const LabelSegment&, Range objects)>;

  LabelReader(LabelSetPtr labels, Fetch fetch);

  const LabelSetPtr& set() const { return labels_; }
  bool are_strings() const { return labels_->are_strings; }
  int64_t size() const { return size_; }

  Labels Read(Range range);
  Labels ReadAll() { return Read({0, size_}); }
  // Nothing if a position repeats.
  std::optional<Labels> Take(std::span<const int64_t> positions);
  // The same, but positions may repeat.
  Labels Pick(std::span<const int64_t> positions);
  Label At(int64_t position);

  std::optional<int64_t> Find(const Label& label);
  // The position of each of `wanted`, or `Labels::kNotFound`.
  std::vector<int64_t> FindAll(const Labels& wanted);

 private:
  struct Part {
    const LabelSegment* segment = nullptr;
    int64_t first = 0;
    std::vector<PageBytes> held;  // the pages, and then the index
  };

  Part& PartAt(int64_t position);
  // Of the index, if there are fewer pages than that.
  const std::string& Bytes(Part& part, int64_t object);
  LabelPage Page(Part& part, int64_t page);
  std::vector<PageBytes> FetchPages(Part& part, Range pages);
  // These two give a position in the part.
  std::optional<int64_t> FindByOrder(Part& part, const Label& label);
  std::optional<int64_t> FindByHash(Part& part, const Label& label);
  // For a part that has no index of its own.
  void BuildIndex(Part& part);

  LabelSetPtr labels_;
  Fetch fetch_;
  int64_t size_ = 0;
  std::vector<Part> parts_;
};

// The first position at which two equally long sets differ, if any.
std::optional<int64_t> FirstDifference(LabelReader& a, LabelReader& b);

}  // namespace cuboid
