#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/labels.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Ids on their way to an `IdTable`, with all done that needs no table and so can be done by many
// threads. An id of up to seven bytes is its own key; a longer one's key is its hash.
class IdList {
 public:
  void Add(std::string_view id) {
    if (id.size() >= sizeof(uint64_t)) {
      AddLong(id);
    } else {
      keys_.push_back(ShortKey(id));
    }
  }
  // As if it were spelled, but faster. A table must get all of its ids this way, or none.
  void AddInteger(int64_t id) {
    if (static_cast<uint64_t>(id) < kInteger) {
      keys_.push_back(kInteger | static_cast<uint64_t>(id));
    } else {
      AddSpelled(id);
    }
  }
  void Clear();

  size_t size() const { return keys_.size(); }

 private:
  friend class IdTable;

  static constexpr uint64_t kInteger = uint64_t{1} << 62;  // marks a key that is the id itself

  // Its bytes, and above them its length plus 1. Two loads that overlap take the place of a loop.
  static uint64_t ShortKey(std::string_view id) {
    const size_t size = id.size();
    const auto part = [&]<typename T>(T bytes, size_t at) {
      __builtin_memcpy(&bytes, id.data() + at, sizeof bytes);
      return uint64_t{bytes} << (8 * at);
    };
    uint64_t key = uint64_t{size + 1} << 56;
    if (size >= 4) return key | part(uint32_t(), 0) | part(uint32_t(), size - 4);
    if (size > 0) key |= part(uint8_t(), 0) | part(uint8_t(), size / 2) | part(uint8_t(), size - 1);
    return key;
  }
  void AddLong(std::string_view id);
  void AddSpelled(int64_t id);

  std::vector<uint64_t> keys_;
  std::string long_ids_;  // end to end
  std::vector<size_t> long_sizes_;
};

// Numbers the distinct ids of an axis from 0, in the order in which they first appear.
class IdTable {
 public:
  // `file` is what an error names.
  explicit IdTable(DataFile file) : file_(std::move(file)) {}

  // The number of each id. They last until the next call.
  std::span<const uint32_t> Intern(const IdList& ids);
  // False if the id, or one of the labels, was known.
  bool Insert(std::string_view id);
  bool Insert(const Labels& labels);

  int64_t size() const { return std::ssize(starts_) - 1; }
  std::string_view Id(uint32_t number) const {
    return std::string_view(text_).substr(starts_[number], starts_[number + 1] - starts_[number]);
  }

  // In order of appearance. They are integers if every id is a plainly written one, unless the ids
  // are known to be `strings`.
  Labels ToLabels(bool strings = false) const;

  struct Sorted {
    Labels labels;
    std::vector<uint32_t> positions;  // of each id's label, by the id's number
  };
  Sorted Sort(bool strings) const;

 private:
  struct Slot {
    uint64_t key = 0;  // never 0 in a used slot
    uint32_t number = 0;
  };

  size_t HomeOf(uint64_t key) const;
  uint32_t NumberOf(uint64_t key, std::string_view long_id);
  void Remember(uint64_t integer, uint32_t number);
  uint32_t Append(Slot& vacant, uint64_t key, std::string_view long_id);
  void Grow();

  DataFile file_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);  // open addressing, at most half full
  std::string text_;                                 // all ids, end to end
  std::vector<size_t> starts_ = {0};
  std::vector<uint32_t> numbers_;
  // Spares integers that lie close together the search of the slots: each one's number plus 1, or
  // 0.
  std::vector<uint32_t> by_integer_;
};

}  // namespace cuboid::formats
