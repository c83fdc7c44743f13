#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "formats/cell_sorter.h"
#include "formats/line_reader.h"
#include "formats/matrix_market.h"
#include "formats/messages.h"
#include "formats/numbers.h"
#include "formats/options.h"
#include "formats/value_spool.h"

namespace cuboid::formats {
namespace {

enum class Entries : uint8_t { kReal, kInteger, kPattern };
enum class Symmetry : uint8_t { kGeneral, kSymmetric, kSkew };

class MatrixMarketReader {
 public:
  explicit MatrixMarketReader(const MatrixFile& file) : file_(&file), lines_(file) {}

  OpenedMatrix Read() {
    ReadBanner();
    if (!NextLine()) Fail("the file ends before the line with the matrix's size");
    shape_.rows = TakeCount("the number of rows");
    shape_.cols = vector_ ? 1 : TakeCount("the number of columns");
    if (symmetry_ != Symmetry::kGeneral && shape_.rows != shape_.cols) {
      Fail(Format("a symmetric matrix must be square, not {}", FormatShape(shape_)));
    }
    return coordinate_ ? ReadCoordinates() : ReadArray();
  }

 private:
  void ReadBanner() {
    while (lines_.Next(rest_) && Trimmed(rest_).empty()) continue;
    if (!HasMatrixMarketBanner(rest_)) {
      Fail("expected a banner such as '%%MatrixMarket matrix coordinate real general', found " +
           Excerpt(Trimmed(rest_)));
    }
    TakeWord(rest_);
    vector_ = TakeKeyword("object", {"matrix", "vector"}) == "vector";
    coordinate_ = TakeKeyword("format", {"coordinate", "array"}) == "coordinate";
    const std::string field = TakeKeyword(
        "field", {"real", "integer", "pattern", "double", "unsigned-integer", "complex"});
    if (field == "complex") Fail("complex numbers are not supported");
    if (field.ends_with("integer")) field_ = Entries::kInteger;
    if (field == "pattern") field_ = Entries::kPattern;
    if (field_ == Entries::kPattern && !coordinate_) Fail("an array cannot be a pattern");
    // A real Hermitian matrix is a symmetric one.
    const std::string symmetry =
        TakeKeyword("symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
    if (symmetry != "general") {
      symmetry_ = symmetry == "skew-symmetric" ? Symmetry::kSkew : Symmetry::kSymmetric;
    }
    understood_as_ =
        Format("Matrix Market {} {} {}", coordinate_ ? "coordinate" : "array", field, symmetry);
  }

  OpenedMatrix ReadCoordinates() {
    Options(*file_).AllowOnly({"duplicates", "encoding"}, "Matrix Market");
    const Duplicates duplicates = DuplicatesOption(*file_, Duplicates::kSum);
    const int64_t count = TakeCount("the number of entries");
    EndLine();
    CellSorter sorter(*file_);
    CellSorter::Feed cells(sorter);
    bool below = false;
    bool above = false;
    ForEachEntry(count, [&] {
      const int64_t i = TakeIndex("row", shape_.rows);
      const int64_t j = vector_ ? 0 : TakeIndex("column", shape_.cols);
      const double value = field_ == Entries::kPattern ? 1 : TakeValue();
      cells.Add(i, j, value);
      if (symmetry_ == Symmetry::kSkew && i == j && value != 0) {
        Fail("a skew-symmetric matrix can have only zeros on its diagonal");
      }
      if (symmetry_ == Symmetry::kGeneral || i == j) return;
      cells.Add(j, i, Mirrored(value));
      (i > j ? below : above) = true;
    });
    std::move(cells).Finish();
    if (below && above) {
      Warn(*file_,
           "a symmetric file should state one triangle, but this has entries in both; "
           "each was mirrored, so a pair that is stated on both sides counts twice");
    }
    return std::move(sorter).Finish({.shape = shape_}, duplicates, understood_as_);
  }

  OpenedMatrix ReadArray() {
    Options(*file_).AllowOnly({"encoding"}, "a Matrix Market array");
    EndLine();
    if (shape_.area() > static_cast<double>(kMaxAxisLength)) {
      Fail(Format("no file can hold a {} array", FormatShape(shape_)));
    }
    const int64_t n = shape_.rows;
    int64_t count = n * shape_.cols;
    if (symmetry_ != Symmetry::kGeneral)
      count = (count + (symmetry_ == Symmetry::kSkew ? -n : n)) / 2;
    ValueSpool values(*file_);
    ForEachEntry(count, [&] { values.Add(TakeValue()); });
    return {symmetry_ == Symmetry::kGeneral
                ? std::move(values).Finish({.shape = shape_}, Order::kColumnMajor)
                : std::move(values).FinishTriangle({.shape = shape_}, symmetry_ == Symmetry::kSkew),
            understood_as_};
  }

  double Mirrored(double value) const { return symmetry_ == Symmetry::kSkew ? 0 - value : value; }

  template <typename Body>
  void ForEachEntry(int64_t count, const Body& take_entry) {
    for (int64_t n = 0; n < count; ++n) {
      if (!NextLine()) Fail(Format("the file ends after {} of its {} entries", n, count));
      take_entry();
      EndLine();
    }
    if (NextLine()) Fail(Format("more entries than the {} that the size line states", count));
  }

  // Moves to the next line that is neither blank nor a comment.
  bool NextLine() {
    while (lines_.Next(rest_)) {
      rest_ = Trimmed(rest_);
      if (!rest_.empty() && rest_.front() != '%') return true;
    }
    return false;
  }

  void EndLine() const {
    const std::string_view extra = Trimmed(rest_);
    if (extra.empty() || extra.front() == '%') return;
    Fail(Format("unexpected {} at the end of the line", Excerpt(extra)));
  }

  std::string_view Take(std::string_view what) {
    const std::string_view word = TakeWord(rest_);
    if (word.empty()) Fail(Format("the line ends before its {}", what));
    return word;
  }

  std::string TakeKeyword(std::string_view what, std::initializer_list<std::string_view> known) {
    std::string word = Lowercase(Take(what));
    if (std::ranges::find(known, word) != known.end()) return word;
    Fail(Format("unknown {} {} in the banner", what, Excerpt(word)));
  }

  int64_t TakeCount(std::string_view what) {
    const std::string_view word = TakeWord(rest_);
    const int64_t count = ParseInteger(word).value_or(-1);
    if (count >= 0 && count <= kMaxAxisLength) return count;
    Fail(Format("{} must be an integer from 0 to 2^62, not {}", what, Excerpt(word)));
  }

  int64_t TakeIndex(std::string_view axis, int64_t length) {
    const std::string_view word = Take(axis);
    const int64_t index = ParseInteger(word).value_or(0);
    if (index >= 1 && index <= length) return index - 1;
    Fail(Format("the {} must be an integer from 1 to {}, not {}", axis, length, Excerpt(word)));
  }

  double TakeValue() {
    const std::string_view word = Take("value");
    const std::optional<double> value = ParseNumber(word);
    if (!value) Fail(WhyNoNumber(word));
    if (field_ != Entries::kInteger) return *value;
    if (*value != std::trunc(*value)) {
      Fail(Format("{} is not an integer, as the banner says it is", Excerpt(word)));
    }
    if (std::abs(*value) >= 0x1p53 && !std::exchange(warned_of_rounding_, true)) {
      Warn(*file_, Format("integers beyond 2^53, such as {} on line {}, are rounded to float64",
                          Excerpt(word), lines_.line_number()));
    }
    return *value;
  }

  [[noreturn]] void Fail(std::string_view cause) const {
    throw LineError(*file_, std::max<int64_t>(lines_.line_number(), 1), cause);
  }

  const MatrixFile* file_;
  LineReader lines_;
  std::string_view rest_;  // of the current line

  bool vector_ = false;
  bool coordinate_ = false;
  Entries field_ = Entries::kReal;
  Symmetry symmetry_ = Symmetry::kGeneral;
  Shape shape_;
  std::string understood_as_;
  bool warned_of_rounding_ = false;
};

}  // namespace

bool HasMatrixMarketBanner(std::string_view start) {
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const std::string word = Lowercase(TakeWord(start));
  return word == "%%matrixmarket" || word == "%matrixmarket";
}

OpenedMatrix ReadMatrixMarket(const MatrixFile& file) { return MatrixMarketReader(file).Read(); }

}  // namespace cuboid::formats
