#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/object.h"
#include "core/data/label_hash.h"
#include "core/data/labels.h"

// What the coordinator knows of the labels of an axis. docs/storage.md describes how they are kept.
namespace cuboid {

// A `LabelPage`, or a page of a `LabelIndex`.
using PageBytes = std::shared_ptr<const std::string>;

// Consecutive labels that were written together. Its objects are the pages and then the index, all
// of one version, so it is deleted whole.
struct LabelSegment {
  enum class Form : uint8_t {
    kInline,     // it is tiny, and has no objects: `page` is all of it
    kAscending,  // the index, if there are several pages, is a page of their first labels
    kHashed,     // the index, unless the labels are few, is a `LabelIndex`
    kFormat1,    // one `Labels` record
  };
  // Consecutive objects with the same holders.
  struct Run {
    int64_t objects = 0;
    std::vector<WorkerId> holders;
  };

  Form form = Form::kInline;
  int64_t size = 0;
  int64_t page_labels = 0;  // in each page but the last: a whole number of groups
  PageBytes page;
  VersionId version = 0;
  std::vector<Run> runs;
  VersionPin pin;

  // In one page.
  static LabelSegment Unpaged(Form form, int64_t size);

  int64_t pages() const;
  int64_t objects() const;
  // The positions in the segment of a page's labels.
  Range LabelsOf(int64_t page_number) const;
  PlacedObject Object(int64_t n) const;
};

// Immutable. Appending makes another, which shares all segments but the last few.
struct LabelSet {
  // That of format 1 is another function's. It can be compared only with its like.
  LabelDigest digest;
  bool are_strings = false;
  int64_t record_bytes = 0;            // that they take as a `Labels` record, in a backup
  std::vector<LabelSegment> segments;  // never none

  int64_t size() const;
  bool is_format1() const { return segments.front().form == LabelSegment::Form::kFormat1; }

  void ForEachObject(const std::function<void(const PlacedObject&)>& visit) const;
  LabelSet WithHolders(
      const std::function<std::vector<WorkerId>(const PlacedObject&)>& holders_of) const;
};
using LabelSetPtr = std::shared_ptr<const LabelSet>;

// A new segment that lacks only a version and holders, and the bytes of its objects.
struct EncodedSegment {
  LabelSegment segment;
  std::vector<std::string> objects;
};
EncodedSegment EncodeSegment(const Labels& labels);

}  // namespace cuboid
