#include "formats/mtx/matrix_market_banner.h"

#include <algorithm>
#include <initializer_list>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/words.h"
#include "formats/io/text_reader.h"

namespace cuboid::formats {
namespace {

std::string TakeKeyword(WordLine& line, std::string_view what,
                        std::initializer_list<std::string_view> known) {
  std::string word = Lowercase(line.Take(what));
  if (std::ranges::find(known, word) != known.end()) return word;
  std::string listing;
  for (const std::string_view one : known) listing += Format(" {}", one);
  line.Fail(
      Format("unknown {} {} in the banner; expected one of:{}", what, Excerpt(word), listing));
}

Banner ParseBanner(WordLine line) {
  Banner banner;
  line.Take("banner");
  banner.vector = TakeKeyword(line, "object", {"matrix", "vector"}) == "vector";
  const std::string format = TakeKeyword(line, "format", {"coordinate", "array"});
  banner.coordinate = format == "coordinate";
  const std::string field = TakeKeyword(
      line, "field", {"real", "integer", "pattern", "double", "unsigned-integer", "complex"});
  if (field == "complex") line.Fail("complex numbers are not supported");
  if (field.ends_with("integer")) banner.field = Banner::Field::kInteger;
  if (field == "pattern") banner.field = Banner::Field::kPattern;
  if (field == "pattern" && !banner.coordinate) line.Fail("an array cannot be a pattern");
  // A real Hermitian matrix is a symmetric one.
  const std::string symmetry =
      TakeKeyword(line, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
  if (symmetry != "general") banner.symmetry = Banner::Symmetry::kSymmetric;
  if (symmetry == "skew-symmetric") banner.symmetry = Banner::Symmetry::kSkew;
  banner.described = Format("Matrix Market {} {} {}", format, field, symmetry);
  return banner;
}

int64_t TakeCount(WordLine& line, std::string_view what) {
  const std::string_view word = line.Take(what);
  const int64_t count = ParseInteger(word).value_or(-1);
  if (count >= 0 && count <= kMaxAxisLength) return count;
  line.Fail(Format("the {} must be an integer from 0 to 2^62, not {}", what, Excerpt(word)));
}

void ParseSize(WordLine line, Banner& banner) {
  Shape& shape = banner.shape;
  banner.size_line = line.number();
  shape.rows = TakeCount(line, "number of rows");
  shape.cols = banner.vector ? 1 : TakeCount(line, "number of columns");
  if (banner.symmetry != Banner::Symmetry::kGeneral && shape.rows != shape.cols) {
    line.Fail(Format("a symmetric matrix must be square, not {}", FormatShape(shape)));
  }
  if (banner.coordinate) {
    banner.entries = TakeCount(line, "number of entries");
  } else if (shape.area() > static_cast<double>(kMaxAxisLength)) {
    line.Fail(Format("no file can hold a {} array", FormatShape(shape)));
  } else if (banner.symmetry == Banner::Symmetry::kGeneral) {
    banner.entries = shape.rows * shape.cols;
  } else {
    const int64_t below = shape.rows * (shape.rows - 1) / 2;
    banner.entries = banner.symmetry == Banner::Symmetry::kSkew ? below : below + shape.rows;
  }
  line.End();
}

}  // namespace

bool HasMatrixMarketBanner(std::string_view start) {
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const std::string word = Lowercase(TakeWord(start));
  return word == "%%matrixmarket" || word == "%matrixmarket";
}

Banner ReadBanner(const DataFile& file) {
  Banner banner;
  TextReader reader(file, 0, TextReader::Foreign::kLeftAlone);
  for (TextChunk chunk; reader.Next(chunk);) {
    int64_t number = chunk.first_line();
    for (std::string_view rest = chunk.text(); !rest.empty(); ++number) {
      const std::string_view text = Trimmed(TakeLine(rest));
      const WordLine line(file, text, number);
      if (banner.described.empty() && HasMatrixMarketBanner(text)) {
        banner = ParseBanner(line);
      } else if (banner.described.empty() && !text.empty()) {
        line.Fail(
            "expected a banner such as '%%MatrixMarket matrix coordinate real general', found " +
            Excerpt(text));
      } else if (!line.IsBlankOrComment()) {
        ParseSize(line, banner);
        return banner;
      }
    }
  }
  throw LineError(file, std::max<int64_t>(reader.lines(), 1),
                  "the file ends before the line with the matrix's size");
}

bool WordLine::IsBlankOrComment() const {
  const std::string_view text = Trimmed(rest_);
  return text.empty() || text.front() == '%' || text.front() == '#' || text == "\x1a";
}

std::string_view WordLine::Take(std::string_view what) {
  const std::string_view word = TakeWord(rest_);
  if (word.empty()) Fail(Format("the line ends before its {}", what));
  return word;
}

void WordLine::End() const {
  if (IsBlankOrComment()) return;
  Fail(Format("unexpected {} at the end of the line", Excerpt(Trimmed(rest_))));
}

void WordLine::Fail(std::string_view cause) const { throw LineError(*file_, number_, cause); }

}  // namespace cuboid::formats
