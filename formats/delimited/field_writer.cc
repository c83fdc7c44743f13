#include "formats/delimited/field_writer.h"

#include <algorithm>
#include <cctype>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"

namespace cuboid::formats {
namespace {

// No formula starts with a letter or a digit, so most text is not copied for the test.
bool NeedsFormulaEscape(std::string_view text) {
  return !text.empty() && std::isalnum(static_cast<uint8_t>(text[0])) == 0 &&
         EscapeFormula(text).size() > text.size();
}

}  // namespace

FieldWriter::FieldWriter(const DataFile& file) {
  const std::optional<std::string> format = Options(file).Text("format");
  const bool tabs = format ? Lowercase(*format) == "tsv" : ContentExtension(file.name) == ".tsv";
  dialect_ = {DelimiterOption(file).value_or(tabs ? "\t" : ","), DecimalOption(file).value_or('.')};
  const std::string in_numbers = Format("0123456789+-eNaInfity{}", dialect_.decimal);
  if (dialect_.delimiter.find_first_of(in_numbers) != std::string::npos) {
    throw Error(ErrorCode::kArgument,
                Format("the delimiter {} can occur inside a number", Excerpt(dialect_.delimiter)),
                "choose another, as in WITH (delimiter = ';')");
  }
  for (const char c : dialect_.delimiter + ",;:| \t\r\n\"#%\x1a")
    special_.set(static_cast<uint8_t>(c));
}

void FieldWriter::Text(std::string_view text, std::string& line) const {
  const auto is_special = [&](char c) { return special_[static_cast<uint8_t>(c)]; };
  if (text.empty() || std::ranges::any_of(text, is_special)) {
    QuotedText(text, line);
  } else {
    if (NeedsFormulaEscape(text)) line += '\'';
    line += text;
  }
}

void FieldWriter::QuotedText(std::string_view text, std::string& line) const {
  line += '"';
  if (NeedsFormulaEscape(text)) line += '\'';
  for (size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"')) {
    line.append(text.substr(0, at + 1)) += '"';
    text.remove_prefix(at + 1);
  }
  line.append(text) += '"';
}

}  // namespace cuboid::formats
