#include "formats/io/compression.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <new>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"

namespace cuboid::formats {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 17;

enum class Direction : uint8_t { kCompress, kDecompress };
enum class Progress : uint8_t { kMore, kStreamEnd, kFailed };

// One stream of one library, in either direction.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  // Drops what it consumed from `in` and what it filled from `out`; neither exceeds 4 GB.
  // `last` tells a compressor that no more input follows.
  virtual Progress Step(std::string_view& in, std::span<char>& out, bool last) = 0;
};

class Gzip final : public Codec {
 public:
  explicit Gzip(Direction direction) : compress_(direction == Direction::kCompress) {
    constexpr int kGzipWindow = MAX_WBITS + 16;
    const int status = compress_ ? deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                                kGzipWindow, 8, Z_DEFAULT_STRATEGY)
                                 : inflateInit2(&stream_, kGzipWindow);
    if (status != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { compress_ ? deflateEnd(&stream_) : inflateEnd(&stream_); }

  Progress Step(std::string_view& in, std::span<char>& out, bool last) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int status =
        compress_ ? deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == Z_STREAM_END) return Progress::kStreamEnd;
    return status == Z_OK || status == Z_BUF_ERROR ? Progress::kMore : Progress::kFailed;
  }

 private:
  bool compress_;
  z_stream stream_{};
};

class Bzip2 final : public Codec {
 public:
  explicit Bzip2(Direction direction) : compress_(direction == Direction::kCompress) {
    const int status =
        compress_ ? BZ2_bzCompressInit(&stream_, 9, 0, 0) : BZ2_bzDecompressInit(&stream_, 0, 0);
    if (status != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { compress_ ? BZ2_bzCompressEnd(&stream_) : BZ2_bzDecompressEnd(&stream_); }

  Progress Step(std::string_view& in, std::span<char>& out, bool last) override {
    stream_.next_in = const_cast<char*>(in.data());  // only read, but declared without const
    stream_.avail_in = in.size();
    stream_.next_out = out.data();
    stream_.avail_out = out.size();
    const int status = compress_ ? BZ2_bzCompress(&stream_, last ? BZ_FINISH : BZ_RUN)
                                 : BZ2_bzDecompress(&stream_);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == BZ_STREAM_END) return Progress::kStreamEnd;
    return status >= BZ_OK ? Progress::kMore : Progress::kFailed;
  }

 private:
  bool compress_;
  bz_stream stream_{};
};

class Zstd final : public Codec {
 public:
  explicit Zstd(Direction direction)
      : compressor_(direction == Direction::kCompress ? ZSTD_createCCtx() : nullptr),
        decompressor_(direction == Direction::kDecompress ? ZSTD_createDCtx() : nullptr) {
    if (compressor_ == nullptr && decompressor_ == nullptr) throw std::bad_alloc();
    if (compressor_ != nullptr) ZSTD_CCtx_setParameter(compressor_, ZSTD_c_checksumFlag, 1);
  }
  ~Zstd() override {
    ZSTD_freeCCtx(compressor_);
    ZSTD_freeDCtx(decompressor_);
  }

  Progress Step(std::string_view& in, std::span<char>& out, bool last) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const bool compress = compressor_ != nullptr;
    const size_t pending = compress ? ZSTD_compressStream2(compressor_, &output, &input,
                                                           last ? ZSTD_e_end : ZSTD_e_continue)
                                    : ZSTD_decompressStream(decompressor_, &output, &input);
    in.remove_prefix(input.pos);
    out = out.subspan(output.pos);
    if (ZSTD_isError(pending) != 0) return Progress::kFailed;
    return pending == 0 && (last || !compress) ? Progress::kStreamEnd : Progress::kMore;
  }

 private:
  ZSTD_CCtx* compressor_;
  ZSTD_DCtx* decompressor_;
};

struct Compression {
  std::string_view name;
  std::string_view extension;
  std::string_view magic;
  std::unique_ptr<Codec> (*start)(Direction);
};

template <typename T>
std::unique_ptr<Codec> Start(Direction direction) {
  return std::make_unique<T>(direction);
}

constexpr std::array<Compression, 3> kCompressions = {{
    {"gzip", ".gz", "\x1f\x8b", Start<Gzip>},
    {"bzip2", ".bz2", "BZh", Start<Bzip2>},
    {"Zstandard", ".zst", "\x28\xb5\x2f\xfd", Start<Zstd>},
}};

const Compression* ByMagic(const File& file) {
  std::string start(5, '\0');
  file.ReadAt(0, start);
  // Text too can start with bzip2's three letters, but not with the marks that follow them.
  if (start.starts_with("BZh") && start[4] != '1' && start[4] != '\x17') return nullptr;
  const auto* found = std::ranges::find_if(
      kCompressions, [&](const Compression& one) { return start.starts_with(one.magic); });
  return found == kCompressions.end() ? nullptr : found;
}

const Compression* ByName(std::string_view name) {
  const auto* found = std::ranges::find_if(kCompressions, [&](const Compression& one) {
    return Lowercase(name).ends_with(one.extension);
  });
  return found == kCompressions.end() ? nullptr : found;
}

// Reads streams that follow one another as one, as `cat a.gz b.gz`, bgzip and pbzip2 make them.
class Decompressor final : public ByteSource {
 public:
  Decompressor(const DataFile& file, const Compression& compression)
      : file_(file),
        compression_(&compression),
        packed_(file, File::Mode::kRead),
        most_bytes_(file.limits().unpacked_bytes + kMostRatio * packed_.size()) {}

  size_t Read(std::span<char> buffer) override {
    size_t filled = 0;
    while (filled < buffer.size()) {
      if (pending_.empty()) pending_ = {chunk_.data(), packed_.Read(chunk_)};
      const bool exhausted = pending_.empty();
      if (codec_ == nullptr) {
        if (exhausted) break;
        codec_ = compression_->start(Direction::kDecompress);
      }
      const size_t room = std::min(buffer.size() - filled, kChunkBytes);
      std::span<char> out = buffer.subspan(filled, room);
      const Progress progress = codec_->Step(pending_, out, false);
      filled += room - out.size();
      if (progress == Progress::kFailed) Fail("damaged");
      if (progress == Progress::kMore && exhausted && out.size() == room) Fail("cut short");
      if (progress == Progress::kStreamEnd) codec_.reset();
    }
    file_.request->cancellation();
    unpacked_bytes_ += static_cast<int64_t>(filled);
    if (unpacked_bytes_ > most_bytes_) {
      throw LimitError(FileError(file_,
                                 Format("its {} unpack to more than {}",
                                        FormatBytes(packed_.size()), FormatBytes(most_bytes_)),
                                 "if that is as it should be, unpack it first"));
    }
    return filled;
  }

 private:
  static constexpr int64_t kMostRatio = 2000;  // twice what gzip can reach

  [[noreturn]] void Fail(std::string_view state) const {
    throw FileError(file_, Format("the {} data is {}", compression_->name, state));
  }

  DataFile file_;
  const Compression* compression_;
  File packed_;
  int64_t most_bytes_;
  int64_t unpacked_bytes_ = 0;
  std::unique_ptr<Codec> codec_;  // null between streams
  std::string chunk_ = std::string(kChunkBytes, '\0');
  std::string_view pending_;
};

class Compressor final : public ByteSink {
 public:
  Compressor(const DataFile& file, const Compression& compression)
      : packed_(file, File::Mode::kWrite), codec_(compression.start(Direction::kCompress)) {}

  void Write(std::string_view bytes) override {
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
      std::string_view in = bytes.substr(at, kChunkBytes);
      while (!in.empty()) Step(in, false);
    }
  }

  void Finish() override {
    std::string_view nothing;
    while (Step(nothing, true) != Progress::kStreamEnd) continue;
    packed_.Finish();
  }

 private:
  Progress Step(std::string_view& in, bool last) {
    std::span<char> out = chunk_;
    const Progress progress = codec_->Step(in, out, last);
    // A compressor accepts any bytes, so memory is all that it can lack.
    if (progress == Progress::kFailed) throw std::bad_alloc();
    packed_.Write({chunk_.data(), chunk_.size() - out.size()});
    return progress;
  }

  File packed_;
  std::unique_ptr<Codec> codec_;
  std::string chunk_ = std::string(kChunkBytes, '\0');
};

}  // namespace

std::unique_ptr<ByteSource> OpenContent(const DataFile& file) {
  auto plain = std::make_unique<File>(file, File::Mode::kRead);
  const Compression* compression = ByMagic(*plain);
  if (compression == nullptr) return plain;
  return std::make_unique<Decompressor>(file, *compression);
}

std::unique_ptr<File> OpenSeekableContent(const DataFile& file) {
  auto plain = std::make_unique<File>(file, File::Mode::kRead);
  const Compression* compression = ByMagic(*plain);
  if (compression == nullptr) return plain;
  Decompressor content(file, *compression);
  auto scratch = std::make_unique<File>(file, File::Mode::kScratch);
  std::string chunk(kChunkBytes, '\0');
  while (const size_t size = content.Read(chunk)) scratch->Write({chunk.data(), size});
  return scratch;
}

std::unique_ptr<ByteSink> CreateContent(const DataFile& file) {
  const Compression* compression = ByName(file.name);
  if (compression == nullptr) return std::make_unique<File>(file, File::Mode::kWrite);
  return std::make_unique<Compressor>(file, *compression);
}

bool HasCompressedName(std::string_view name) { return ByName(name) != nullptr; }

std::string ContentExtension(std::string_view name) {
  if (const Compression* compression = ByName(name)) {
    name.remove_suffix(compression->extension.size());
  }
  return std::filesystem::path(Lowercase(name)).extension();
}

}  // namespace cuboid::formats
