#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "formats/assemble/cell_sorter.h"
#include "formats/assemble/id_table.h"
#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// What the ids of one axis of triplets mean. By default they become labels, sorted.
struct AxisRule {
  std::optional<int64_t> base;    // they are positions, counted from this
  std::optional<int64_t> length;  // of an axis of positions, if it is stated
  std::optional<Labels> labels;   // they are among these, whose order is kept
  bool strings = false;           // they are strings even if they look like integers
};

struct TripletRules {
  std::array<AxisRule, 2> axes;
  TripletSchema schema;

  bool square() const { return schema.square == true; }

  // From the options `index_base`, `shape` and `square`.
  static TripletRules Of(const DataFile& file);
};

// Some triplets of one file, as a thread has parsed them.
class TripletBatch {
 public:
  void Clear();

  // False if the id is not the position that `rule` asks for; `NoPosition` then says so.
  bool AddId(int axis, const AxisRule& rule, std::string_view id, char decimal = '.') {
    if (rule.base) return AddPosition(axis, rule, id, decimal);
    ids_[axis].Add(id);
    return true;
  }
  // For ids that become labels. Those beyond the last value make no cell.
  IdList& ids(int axis) { return ids_[axis]; }
  void AddValue(double value) { values_.push_back(value); }
  // Stored as NaN, with a warning that names the first's line.
  void AddMissingValue(int64_t line);
  // That line, or 0.
  int64_t first_missing() const { return first_missing_; }

 private:
  friend class TripletAxes;

  bool AddPosition(int axis, const AxisRule& rule, std::string_view id, char decimal);

  std::array<IdList, 2> ids_;
  std::array<std::vector<int64_t>, 2> positions_;
  std::vector<double> values_;
  int64_t first_missing_ = 0;
};

// `column` is spelled for a message.
Error NoPosition(const DataFile& file, int64_t line, std::string_view column, const AxisRule& rule,
                 std::string_view id);

void WarnOfMissingValues(const DataFile& file, int64_t first_line);

// Numbers the ids of triplets as they come, and at the end tells the position of each.
class TripletAxes {
 public:
  TripletAxes(const DataFile& whole, TripletRules rules);

  const AxisRule& rule(int axis) const { return rules_.axes[axis]; }
  // Whether numbers are not yet positions.
  bool provisional() const;

  // The cells last until the next call.
  std::span<const Cell> Number(const TripletBatch& batch, const DataFile& file);

  // Records the ids and the lengths so far.
  void Describe(SplitSurvey& share) const;
  // Takes in those of another, and tells their numbers here.
  SplitPlace Absorb(const SplitSurvey& share);

  struct Ordered {
    MatrixHeader header;
    std::array<std::vector<uint32_t>, 2> positions;  // by number; none if those are final
    bool open_ended = false;
  };
  Ordered FixOrder(ElementType type) &&;

 private:
  IdTable& IdsOf(int axis) { return ids_[rules_.square() ? 0 : axis]; }
  void NumberAxis(int axis, const TripletBatch& batch, const DataFile& file);

  DataFile whole_;
  TripletRules rules_;
  std::array<IdTable, 2> ids_;
  std::array<int64_t, 2> used_{};  // of an axis of positions
  std::vector<Cell> cells_;
};

// Makes a sparse matrix of triplets, from any number of files.
class TripletCollector {
 public:
  TripletCollector(const DataFile& whole, TripletRules rules);

  const TripletAxes& axes() const { return axes_; }
  const AxisRule& rule(int axis) const { return axes_.rule(axis); }
  void Add(const TripletBatch& batch, const DataFile& file);
  OpenedMatrix Finish(ElementType type, std::string understood_as) &&;

 private:
  Duplicates duplicates_;
  TripletAxes axes_;
  CellSorter sorter_;
  bool warned_of_missing_ = false;
};

}  // namespace cuboid::formats
