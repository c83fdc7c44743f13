#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.h"
#include "formats/assemble/columns.h"
#include "formats/base/data_file.h"
#include "formats/base/exact_integers.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/delimited/survey.h"
#include "formats/io/encoding.h"
#include "formats/io/record_reader.h"

namespace cuboid::formats {

// A delimited file that has been surveyed, and whose records can be read.
class DelimitedFile {
 public:
  // `file` must outlive it.
  explicit DelimitedFile(const DataFile& file, ReadAs use = ReadAs::kMatrix)
      : file_(&file), survey_(TakeSurvey(file, use)), names_(file, width()) {}

  const DataFile& file() const { return *file_; }
  Options options() const { return Options(*file_); }
  const Survey& survey() const { return survey_; }
  int64_t width() const { return std::ssize(survey_.columns); }
  char decimal() const { return survey_.dialect.decimal; }

  // What the columns would be called if the first record were a header.
  ColumnNames FirstAsNames() const;
  // At first it has none.
  void SetHeader(bool header);
  const ColumnNames& names() const { return names_; }

  // Has several threads `parse` the records below the header, a batch each, and the caller's
  // `commit` the batches in order. `parse` must clear its batch, and change nothing else.
  template <typename Batch>
  void Scan(const std::function<void(RecordReader&, Batch&)>& parse,
            const std::function<void(Batch&)>& commit);

  // These check the current record, and throw an error that names its line.
  void CheckWidth(const RecordReader& record) const {
    if (std::ssize(record.fields()) != width() || record.malformed()) CheckOddWidth(record);
  }
  // Nothing for a missing value.
  std::optional<double> Value(const RecordReader& record, int64_t column) const {
    const std::string_view text = record.fields()[column].text;
    double number = 0;
    if (!text.empty() && ParseLeadingNumber(text, decimal(), number) == text.size() &&
        !IsRoundedInteger(text, number))
      return number;
    return OddValue(record, column);
  }
  std::string_view Label(const RecordReader& record, int64_t column) const {
    const std::string_view text = record.fields()[column].text;
    if (!text.empty() && text.front() != '\'' && (record.ascii() || IsAscii(text))) return text;
    CheckLabel(text, record.line(), column);
    return UnescapeFormula(text);
  }
  void CheckLabel(std::string_view label, int64_t line, int64_t column) const;

  // These follow a scan. "a grid separated by ',', with a header".
  std::string Described(std::string_view layout) const;
  void WarnOfGuesses() const;

 private:
  // Of records that have all been read; nothing if there were none.
  static std::optional<bool> EndsInTotal(const RecordReader& records);
  void CheckOddWidth(const RecordReader& record) const;
  std::optional<double> OddValue(const RecordReader& record, int64_t column) const;

  const DataFile* file_;
  Survey survey_;
  ColumnNames names_;
  int64_t comments_ = 0;
  bool guessed_encoding_ = false;
  bool ends_in_total_ = false;
};

// A chunk may start inside a quoted field, which only the chunks before it can tell. So each is
// parsed as if it did not, and again, behind the start of its record, in the rare case that it did.
template <typename Batch>
void DelimitedFile::Scan(const std::function<void(RecordReader&, Batch&)>& parse,
                         const std::function<void(Batch&)>& commit) {
  struct Attempt {
    Batch batch;
    std::exception_ptr failure;
    int64_t comments = 0;
    std::string unfinished;
    int64_t unfinished_line = 0;
    std::optional<bool> ends_in_total;
  };
  const auto attempt = [&](const TextChunk& chunk, Attempt& result) {
    RecordReader records(*file_, survey_.dialect, chunk);
    try {
      parse(records, result.batch);
      result.failure = nullptr;
      result.comments = records.comments();
      result.unfinished = records.unfinished();
      result.unfinished_line = records.line();
      result.ends_in_total = EndsInTotal(records);
    } catch (const Error&) {
      result.failure = std::current_exception();
    }
  };
  std::string open;
  int64_t open_line = 0;
  comments_ = 0;
  TextReader reader(*file_, names_.named() ? survey_.header_end : survey_.skip,
                    TextReader::Foreign::kWindows1252);
  reader.ParseAll<Attempt>(attempt, [&](const TextChunk& chunk, Attempt& result) {
    if (std::ssize(open) > file_->limits().line_bytes) throw OpenQuote(*file_, open_line);
    if (!open.empty()) {
      open += chunk.text();
      if (chunk.text().find('"') == std::string_view::npos) return;
      attempt(TextChunk(std::move(open), open_line), result);
    }
    if (result.failure) std::rethrow_exception(result.failure);
    open = std::move(result.unfinished);
    open_line = result.unfinished_line;
    comments_ += result.comments;
    ends_in_total_ = result.ends_in_total.value_or(ends_in_total_);
    commit(result.batch);
  });
  if (!open.empty()) throw OpenQuote(*file_, open_line);
  guessed_encoding_ = reader.guessed_encoding();
}

}  // namespace cuboid::formats
