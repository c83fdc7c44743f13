#include "formats/assemble/triplet_collector.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/string_format.h"
#include "core/data/narrowing.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/base/words.h"

namespace cuboid::formats {
namespace {

std::optional<Shape> ShapeOption(const Options& options) {
  std::optional<std::string> text = options.Text("shape");
  if (!text) return std::nullopt;
  constexpr std::string_view kTimes = "×";
  if (const size_t at = text->find(kTimes); at != std::string::npos) {
    text->replace(at, kTimes.size(), "x");
  }
  const std::string_view sides = *text;
  if (const size_t x = sides.find_first_of("xX"); x != std::string_view::npos) {
    const Shape shape{ParseInteger(Trimmed(sides.substr(0, x))).value_or(-1),
                      ParseInteger(Trimmed(sides.substr(x + 1))).value_or(-1)};
    constexpr Range kLengths{0, kMaxAxisLength + 1};
    if (kLengths.Contains(shape.rows) && kLengths.Contains(shape.cols)) return shape;
  }
  throw options.Invalid("shape", "two lengths, as in '610x9724'");
}

bool IsSortedLater(const AxisRule& rule) { return !rule.base && !rule.labels; }

}  // namespace

TripletRules TripletRules::Of(const DataFile& file) {
  const Options options(file);
  const std::optional<int64_t> base = options.Count("index_base");
  const std::optional<Shape> shape = ShapeOption(options);
  std::optional<bool> square = options.Flag("square");
  if (!base) square = square.value_or(false);  // with positions, the label files decide
  if (base > 1) throw options.Invalid("index_base", "0 or 1");
  for (const std::string_view option : {"shape", "row_labels", "col_labels"}) {
    if (base || !options.HasAny({option})) continue;
    throw Error(ErrorCode::kArgument,
                Format("option {} needs ids that are positions, not labels", option),
                "add index_base = 0 or index_base = 1");
  }
  if (!shape) return {{{{base}, {base}}}, {.square = square}};
  if (square == true && shape->rows != shape->cols) throw options.Invalid("shape", "square");
  return {{{{base, shape->rows}, {base, shape->cols}}}, {.square = square}};
}

void TripletBatch::Clear() {
  for (IdList& ids : ids_) ids.Clear();
  for (std::vector<int64_t>& positions : positions_) positions.clear();
  values_.clear();
  first_missing_ = 0;
}

bool TripletBatch::AddPosition(int axis, const AxisRule& rule, std::string_view id, char decimal) {
  int64_t index = ParseInteger(id).value_or(-1);
  if (index < 0) {
    // numpy.savetxt writes 3 as 3.000000000000000000e+00.
    const double number = ParseNumber(id, decimal).value_or(-1);
    if (!(number >= 0 && number < kExactIntegers && number == std::trunc(number))) return false;
    index = static_cast<int64_t>(number);
  }
  const int64_t position = index - *rule.base;
  positions_[axis].push_back(position);
  return position >= 0 && position < rule.length.value_or(kMaxAxisLength);
}

void TripletBatch::AddMissingValue(int64_t line) {
  values_.push_back(std::numeric_limits<double>::quiet_NaN());
  if (first_missing_ == 0) first_missing_ = line;
}

Error NoPosition(const DataFile& file, int64_t line, std::string_view column, const AxisRule& rule,
                 std::string_view id) {
  return LineError(
      file, line,
      Format("in column {}, {} is not a position from {} to {}", column, Excerpt(id), *rule.base,
             rule.length ? std::to_string(*rule.length - 1 + *rule.base) : "2^62"),
      "check index_base and shape; without them, ids are labels");
}

void WarnOfMissingValues(const DataFile& file, int64_t first_line) {
  Warn(file,
       Format("missing values, the first on {} {}, are stored as NaN", file.unit, first_line));
}

TripletAxes::TripletAxes(const DataFile& whole, TripletRules rules)
    : whole_(whole), rules_(std::move(rules)), ids_{IdTable(whole), IdTable(whole)} {
  for (const int axis : {0, 1}) {
    if (rule(axis).labels) ids_[axis].Insert(*rule(axis).labels);
  }
}

bool TripletAxes::provisional() const { return std::ranges::any_of(rules_.axes, IsSortedLater); }

std::span<const Cell> TripletAxes::Number(const TripletBatch& batch, const DataFile& file) {
  cells_.resize(batch.values_.size());
  for (size_t n = 0; n < cells_.size(); ++n) cells_[n].value = batch.values_[n];
  NumberAxis(0, batch, file);
  NumberAxis(1, batch, file);
  return cells_;
}

void TripletAxes::NumberAxis(int axis, const TripletBatch& batch, const DataFile& file) {
  int64_t Cell::* const position = axis == 0 ? &Cell::row : &Cell::col;
  if (rule(axis).base) {
    for (size_t n = 0; n < cells_.size(); ++n) {
      cells_[n].*position = batch.positions_[axis][n];
      used_[axis] = std::max(used_[axis], batch.positions_[axis][n] + 1);
    }
    return;
  }
  IdTable& ids = IdsOf(axis);
  const std::span<const uint32_t> numbers = ids.Intern(batch.ids_[axis]);
  for (size_t n = 0; n < cells_.size(); ++n) cells_[n].*position = numbers[n];
  if (const std::optional<Labels>& labels = rule(axis).labels;
      labels && ids.size() > labels->size()) {
    throw FileError(file,
                    Format("the id {} is not among the labels that the file lists",
                           Excerpt(ids.Id(labels->size()))),
                    "to read the ids as they stand, say WITH (row = 0, col = 1)");
  }
}

void TripletAxes::Describe(SplitSurvey& share) const {
  share.lengths = used_;
  for (const int axis : {0, 1}) {
    share.ids[axis].resize(ids_[axis].size());
    for (uint32_t n = 0; n < ids_[axis].size(); ++n) share.ids[axis][n] = ids_[axis].Id(n);
  }
}

SplitPlace TripletAxes::Absorb(const SplitSurvey& share) {
  SplitPlace place;
  for (const int axis : {0, 1}) {
    used_[axis] = std::max(used_[axis], share.lengths[axis]);
    IdList ids;
    for (const std::string& id : share.ids[axis]) ids.Add(id);
    const std::span<const uint32_t> numbers = ids_[axis].Intern(ids);
    place.positions[axis].assign(numbers.begin(), numbers.end());
  }
  if (rules_.square()) place.positions[1] = place.positions[0];
  return place;
}

TripletAxes::Ordered TripletAxes::FixOrder(ElementType type) && {
  std::array<std::vector<uint32_t>, 2> positions;
  std::array<int64_t, 2> lengths{};
  for (const int axis : {0, 1}) {
    AxisRule& rule = rules_.axes[axis];
    if (IsSortedLater(rule) && rules_.square() && axis == 1) {
      rule.labels = rules_.axes[0].labels;
      positions[1] = positions[0];
    } else if (IsSortedLater(rule)) {
      const bool strings = rule.strings || (rules_.square() && rules_.axes[1].strings);
      IdTable::Sorted sorted = std::exchange(ids_[axis], IdTable(whole_)).Sort(strings);
      rule.labels = std::move(sorted.labels);
      positions[axis] = std::move(sorted.positions);
    }
    const int64_t used = rules_.square() ? std::ranges::max(used_) : used_[axis];
    lengths[axis] = rule.labels ? rule.labels->size() : rule.length.value_or(used);
  }
  return {.header = {.shape = {lengths[0], lengths[1]},
                     .kind = Kind::kSparse,
                     .type = type,
                     .row_labels = std::move(rules_.axes[0].labels),
                     .col_labels = std::move(rules_.axes[1].labels),
                     .schema = rules_.schema},
          .positions = std::move(positions),
          .open_ended = rule(0).base && !rule(0).length};
}

TripletCollector::TripletCollector(const DataFile& whole, TripletRules rules)
    : duplicates_(DuplicatesOption(whole, Duplicates::kError)),
      axes_(whole, std::move(rules)),
      sorter_(whole, axes_.provisional() ? CellSorter::Positions::kProvisional
                                         : CellSorter::Positions::kFinal) {}

void TripletCollector::Add(const TripletBatch& batch, const DataFile& file) {
  sorter_.Add(axes_.Number(batch, file));
  if (batch.first_missing() > 0 && !std::exchange(warned_of_missing_, true))
    WarnOfMissingValues(file, batch.first_missing());
}

OpenedMatrix TripletCollector::Finish(ElementType type, std::string understood_as) && {
  const bool provisional = axes_.provisional();
  auto [header, positions, open_ended] = std::move(axes_).FixOrder(type);
  if (provisional) sorter_.Renumber(positions[0], positions[1]);
  OpenedMatrix matrix =
      std::move(sorter_).Finish(std::move(header), duplicates_, std::move(understood_as));
  matrix.open_ended = open_ended;
  return matrix;
}

}  // namespace cuboid::formats
