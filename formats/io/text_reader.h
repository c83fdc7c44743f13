#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "formats/base/data_file.h"
#include "formats/base/pipeline.h"
#include "formats/io/byte_stream.h"

namespace cuboid::formats {

// Whole lines, each ending in LF. Eight bytes may be loaded from any place in them.
class TextChunk {
 public:
  TextChunk() = default;
  TextChunk(std::string lines, int64_t first_line);

  std::string_view text() const { return {buffer_.data(), size_}; }
  int64_t first_line() const { return first_line_; }

 private:
  friend class TextReader;
  static constexpr size_t kPaddingBytes = 8;

  std::string buffer_;
  size_t size_ = 0;
  int64_t first_line_ = 1;
};

// A text file in chunks of UTF-8, whatever its compression, encoding and line ends. The CR of a
// CR LF is kept.
class TextReader {
 public:
  // What becomes of text that is not UTF-8, when neither a mark nor an option says what it is.
  enum class Foreign : uint8_t { kLeftAlone, kWindows1252 };

  // It starts after line `skip`. `file` must outlive it.
  TextReader(const DataFile& file, int64_t skip, Foreign foreign);

  // False at the end.
  bool Next(TextChunk& chunk);
  // The lines so far, skipped ones included.
  int64_t lines() const { return lines_; }
  bool guessed_encoding() const { return guessed_; }

  // Has several threads `parse` the remaining chunks, and the caller's `commit` each in order.
  // Batches are used again.
  template <typename Batch>
  void ParseAll(const std::function<void(const TextChunk&, Batch&)>& parse,
                const std::function<void(const TextChunk&, Batch&)>& commit) {
    struct Piece {
      TextChunk chunk;
      Batch batch;
    };
    Pipeline<Piece> pipeline(
        file_->request->threads, [&](Piece& piece) { parse(piece.chunk, piece.batch); },
        [&](Piece& piece) { commit(piece.chunk, piece.batch); });
    while (Next(pipeline.vacant().chunk)) {
      Piece& piece = pipeline.vacant();
      const bool vast = std::ssize(piece.chunk.text()) > 8 * file_->limits().chunk_bytes;
      pipeline.Start();
      if (!vast) continue;
      pipeline.Drain();  // so that only one such line is ever held
      piece = Piece();
    }
    pipeline.Drain();
  }

 private:
  enum class LineEnd : uint8_t { kUnknown, kFeed, kReturn };

  // Fills the chunk with at least one line of bytes, unless they have ended.
  void ReadLines(TextChunk& chunk);
  void DetectLineEnd(std::string_view text);
  void Decode(TextChunk& chunk);

  const DataFile* file_;
  int64_t skip_;
  bool may_guess_;
  bool guessed_ = false;
  std::unique_ptr<ByteSource> bytes_;
  std::string started_line_;
  LineEnd line_end_ = LineEnd::kUnknown;
  int64_t lines_ = 0;
};

}  // namespace cuboid::formats
