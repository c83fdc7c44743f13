#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "formats/assemble/cell_sorter.h"
#include "formats/assemble/value_spool.h"
#include "formats/base/eight_bytes.h"
#include "formats/base/exact_integers.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/base/words.h"
#include "formats/io/text_reader.h"
#include "formats/mtx/matrix_market.h"
#include "formats/mtx/matrix_market_banner.h"

namespace cuboid::formats {
namespace {

using Field = Banner::Field;
using Symmetry = Banner::Symmetry;

// What deserves a warning.
struct Oddities {
  std::string no_integer;  // the first: "'1.5' on line 7 is not one"
  bool below = false;      // of the diagonal, in a symmetric file
  bool above = false;

  void Add(const Oddities& later) {
    if (no_integer.empty()) no_integer = later.no_integer;
    below |= later.below;
    above |= later.above;
  }
};

struct Batch {
  int64_t entries = 0;
  std::vector<Cell> cells;  // mirrored ones included; those of an array have only a value
  Oddities oddities;
};

bool IsExactInteger(double value) {
  return std::abs(value) < kExactIntegers &&
         value == static_cast<double>(static_cast<int64_t>(value));
}

class EntryParser {
 public:
  EntryParser(const DataFile& file, Banner banner) : file_(&file), banner_(std::move(banner)) {}

  void Parse(const TextChunk& chunk, Batch& batch) const {
    batch.entries = 0;
    batch.cells.clear();
    batch.oddities = {};
    const bool mirrors = banner_.coordinate && banner_.symmetry != Symmetry::kGeneral;
    int64_t number = chunk.first_line();
    for (std::string_view rest = chunk.text(); !rest.empty(); ++number) {
      Cell& cell = batch.cells.emplace_back();
      if (!TakePlainEntry(rest, cell)) {
        const WordLine line(*file_, TakeLine(rest), number);
        if (line.IsBlankOrComment()) {
          batch.cells.pop_back();
          continue;
        }
        cell = ParseEntry(line, batch.oddities);
      }
      ++batch.entries;
      if (mirrors) Mirror(cell, number, batch);
    }
  }

 private:
  // The way of nearly every line: one blank between words, and nothing to remark on. Any other is
  // left in `text` for `ParseEntry`.
  bool TakePlainEntry(std::string_view& text, Cell& cell) const {
    const char* at = text.data();
    const auto take_index = [&](int64_t length, int64_t& position) {
      const uint64_t bytes = LoadEight(at);
      const int digits = FirstMark(MarkNonDigits(bytes));
      if (digits == 0) return false;
      int64_t index = ValueOfDigits(bytes, digits);
      for (at += digits; *at >= '0' && *at <= '9' && index < kMaxAxisLength / 16; ++at) {
        index = 10 * index + (*at - '0');
      }
      position = index - 1;
      return index >= 1 && index <= length;
    };
    const auto take_blank = [&] { return IsSpace(*at++); };
    if (banner_.vector) return false;
    if (banner_.coordinate && !(take_index(banner_.shape.rows, cell.row) && take_blank() &&
                                take_index(banner_.shape.cols, cell.col))) {
      return false;
    }
    cell.value = 1;
    if (banner_.field != Field::kPattern) {
      if (banner_.coordinate && !take_blank()) return false;
      const size_t length = ParseLeadingNumber({at, text.end()}, '.', cell.value);
      if (length == 0 || IsRoundedInteger({at, length}, cell.value)) return false;
      if (banner_.field == Field::kInteger && !IsExactInteger(cell.value)) return false;
      at += length;
    }
    if (*at == '\r') ++at;
    if (*at != '\n') return false;
    text = {at + 1, text.end()};
    return true;
  }

  Cell ParseEntry(WordLine line, Oddities& oddities) const {
    Cell cell{.value = 1};
    if (banner_.coordinate) {
      cell.row = TakeIndex(line, "row", banner_.shape.rows);
      if (!banner_.vector) cell.col = TakeIndex(line, "column", banner_.shape.cols);
    }
    if (banner_.field != Field::kPattern) cell.value = TakeValue(line, oddities);
    line.End();
    return cell;
  }

  static int64_t TakeIndex(WordLine& line, std::string_view axis, int64_t length) {
    const std::string_view word = line.Take(axis);
    const int64_t index = ParseInteger(word).value_or(0);
    if (index >= 1 && index <= length) return index - 1;
    line.Fail(
        Format("the {} must be an integer from 1 to {}, not {}", axis, length, Excerpt(word)));
  }

  double TakeValue(WordLine& line, Oddities& oddities) const {
    const std::string_view word = line.Take("value");
    const std::optional<double> value = ParseNumber(word);
    if (!value) line.Fail(WhyNoNumber(word));
    if (IsRoundedInteger(word, *value) && !MayRound(*file_))
      throw RoundedInteger(*file_, word, line.number());
    const bool whole = std::isfinite(*value) && *value == std::trunc(*value);
    if (banner_.field == Field::kInteger && (!whole || std::abs(*value) >= 0x1p64) &&
        oddities.no_integer.empty()) {
      oddities.no_integer = Format("{} on line {} {}", Excerpt(word), line.number(),
                                   whole ? "exceeds 64 bits" : "is not one");
    }
    return *value;
  }

  void Mirror(Cell cell, int64_t line, Batch& batch) const {
    const bool skew = banner_.symmetry == Symmetry::kSkew;
    if (cell.row != cell.col) {
      batch.cells.push_back({cell.col, cell.row, skew ? 0 - cell.value : cell.value});
      (cell.row > cell.col ? batch.oddities.below : batch.oddities.above) = true;
    } else if (skew && cell.value != 0) {
      throw LineError(*file_, line, "a skew-symmetric matrix can have only zeros on its diagonal");
    }
  }

  const DataFile* file_;
  Banner banner_;
};

// The line of the entry that follows the chunk's first `count`.
int64_t LineAfter(int64_t count, const TextChunk& chunk, const DataFile& file) {
  std::string_view rest = chunk.text();
  for (int64_t number = chunk.first_line();; ++number) {
    if (!WordLine(file, TakeLine(rest), number).IsBlankOrComment() && count-- == 0) return number;
  }
}

void WarnOf(const Oddities& oddities, const DataFile& file) {
  if (!oddities.no_integer.empty()) {
    Warn(file, Format("the banner says integer, but {}; it is kept as it is", oddities.no_integer));
  }
  if (oddities.below && oddities.above) {
    Warn(file,
         "a symmetric file should state one triangle, but this has entries in both; "
         "each was mirrored, so a pair that is stated on both sides counts twice");
  }
}

void ReadEntries(const DataFile& file, const Banner& banner,
                 const std::function<void(const Batch&)>& consume) {
  const EntryParser parser(file, banner);
  TextReader reader(file, banner.size_line, TextReader::Foreign::kLeftAlone);
  int64_t entries = 0;
  Oddities oddities;
  reader.ParseAll<Batch>(
      [&](const TextChunk& chunk, Batch& batch) { parser.Parse(chunk, batch); },
      [&](const TextChunk& chunk, Batch& batch) {
        if (batch.entries > banner.entries - entries) {
          throw LineError(
              file, LineAfter(banner.entries - entries, chunk, file),
              Format("more entries than the {} that the size line states", banner.entries));
        }
        entries += batch.entries;
        oddities.Add(batch.oddities);
        consume(batch);
      });
  if (entries < banner.entries) {
    throw LineError(file, reader.lines(),
                    Format("the file ends after {} of its {} entries", entries, banner.entries));
  }
  WarnOf(oddities, file);
}

OpenedMatrix ReadCoordinates(const DataFile& file, const Banner& banner) {
  Options(file).AllowForMatrix({"duplicates", "encoding"}, "Matrix Market");
  const Duplicates duplicates = DuplicatesOption(file, Duplicates::kSum);
  CellSorter sorter(file);
  ReadEntries(file, banner, [&](const Batch& batch) { sorter.Add(batch.cells); });
  return std::move(sorter).Finish({.shape = banner.shape}, duplicates, banner.described);
}

OpenedMatrix ReadArray(const DataFile& file, const Banner& banner) {
  Options(file).AllowForMatrix({"encoding"}, "a Matrix Market array");
  ValueSpool values(file);
  std::vector<double> some;
  ReadEntries(file, banner, [&](const Batch& batch) {
    some.resize(batch.cells.size());
    std::ranges::transform(batch.cells, some.begin(), &Cell::value);
    values.Add(some);
  });
  const MatrixHeader header{.shape = banner.shape};
  return {banner.symmetry == Symmetry::kGeneral
              ? std::move(values).Finish(header, Order::kColumnMajor)
              : std::move(values).FinishTriangle(header, banner.symmetry == Symmetry::kSkew),
          banner.described};
}

}  // namespace

OpenedMatrix ReadMatrixMarket(const DataFile& file) {
  const Banner banner = ReadBanner(file);
  return banner.coordinate ? ReadCoordinates(file, banner) : ReadArray(file, banner);
}

}  // namespace cuboid::formats
