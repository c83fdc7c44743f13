#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "formats/arrow/parquet_io.h"
#include "formats/arrow/s3_io.h"
#include "formats/arrow/s3_transport.h"
#include "formats/arrow/status.h"

namespace cuboid::formats {
namespace {

namespace fs = arrow::fs;

using Stream = std::shared_ptr<arrow::io::OutputStream>;

// The first that is set, or "".
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

// An installed libcurl cannot look where it was built to.
std::string TrustedAuthorities() {
  if (std::string chosen = Variable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"}); !chosen.empty())
    return chosen;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return {};
}

// A service that is busy gets three seconds to recover, and one that is silent one more chance.
class Retries final : public fs::S3RetryStrategy {
 public:
  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    if (error.message.starts_with(kCompletionAbandoned)) return false;
    const bool timed_out = error.message.starts_with("curlCode: 28");
    return error.should_retry && retries < (timed_out ? 1 : 5);
  }
  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/, int64_t retries) override {
    return int64_t{100} << retries;
  }
};

fs::S3Options OptionsFromEnvironment() {
  fs::S3Options options = fs::S3Options::Defaults();
  options.region = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  options.endpoint_override = Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (options.endpoint_override.starts_with("http://")) options.scheme = "http";
  options.tls_ca_file_path = TrustedAuthorities();
  options.connect_timeout = 5;
  options.request_timeout = 10;  // of silence
  options.retry_strategy = std::make_shared<Retries>();
  options.background_writes = false;  // they would queue without bound
  options.allow_delayed_open = true;  // a small object then takes one request
  return options;
}

// Arrow says "When <doing what>: AWS Error <KIND> during <call> operation: <detail>".
std::string ReasonIn(const std::string& message) {
  const auto is = [&](std::string_view kind) {
    return message.find("AWS Error " + std::string(kind)) != std::string::npos;
  };
  if (is("NO_SUCH_BUCKET")) return kNoBucket;
  if (is("NO_SUCH_KEY")) return kNoObject;
  if (is("ACCESS_DENIED") || is("INVALID_ACCESS_KEY_ID") || is("SIGNATURE_DOES_NOT_MATCH"))
    return kAccessDenied;
  if (message.find(kCompletionAbandoned) != std::string::npos)
    return "the S3 endpoint fell silent while it completed the upload, which may yet take effect";
  if (message.find("Unsupported proxy") !=
      std::string::npos)  // libcurl quotes it, password and all
    return "the proxy that the environment names is no URL such as http://proxy:3128";
  if (const size_t curl = message.find("curlCode: "); curl != std::string::npos)
    return "the S3 endpoint cannot be reached (" + message.substr(curl) + ")";
  const size_t error = message.find("AWS Error");
  return error != std::string::npos ? message.substr(error) : message;
}

void Require(const arrow::Status& status) {
  if (!status.ok()) Check(status.WithMessage(ReasonIn(status.message())));
}

template <typename T>
T Required(arrow::Result<T> result) {
  Require(result.status());
  return std::move(result).ValueUnsafe();
}

class Object final : public StoredObject {
 public:
  explicit Object(std::shared_ptr<arrow::io::RandomAccessFile> file) : file_(std::move(file)) {}

  int64_t size() const override { return Required(file_->GetSize()); }
  std::string version() const override {
    const auto metadata = Required(file_->ReadMetadata());
    return metadata != nullptr ? metadata->Get("ETag").ValueOr("") : "";
  }

  void ReadAt(int64_t offset, std::span<char> bytes) const override {
    if (Required(file_->ReadAt(offset, std::ssize(bytes), bytes.data())) < std::ssize(bytes))
      throw std::runtime_error("it shrank while it was read");
  }

  std::unique_ptr<ParquetReader> OpenParquet(int threads) const override {
    return OpenParquetIn(file_, threads);
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

class Upload final : public ByteSink {
 public:
  Upload(Stream stream, CancellationPoint cancellation)
      : stream_(std::make_unique<Stream>(std::move(stream))),
        cancellation_(std::move(cancellation)) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  // Arrow publishes a stream that is destroyed while open, and a failure to abort leaves it open.
  ~Upload() override {
    if (!(*stream_)->Abort().ok()) std::ignore = stream_.release();
  }

  void Write(std::string_view bytes) override { Require((*stream_)->Write(bytes)); }
  void Finish() override {
    const CancellableCompletion cancellable(cancellation_);
    const arrow::Status status = (*stream_)->Close();
    if (!status.ok()) cancellation_();
    Require(status);
  }

 private:
  std::unique_ptr<Stream> stream_;
  CancellationPoint cancellation_;
};

// Arrow wants to be told before the process ends.
struct Library {
  Library() {
    InstallS3Transport();
    Check(fs::InitializeS3({.log_level = fs::S3LogLevel::Off}));
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { std::ignore = fs::FinalizeS3(); }
};

class S3 final : public ObjectStore {
 public:
  std::optional<Entry> Find(const std::string& path) override {
    const fs::FileInfo info = Required(files_->GetFileInfo(path));
    if (info.type() == fs::FileType::NotFound) return std::nullopt;
    return EntryOf(info);
  }

  std::vector<Entry> List(const std::string& folder) override {
    fs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    const std::vector<fs::FileInfo> infos = Required(files_->GetFileInfo(selector));
    std::vector<Entry> entries(infos.size());
    std::ranges::transform(infos, entries.begin(), EntryOf);
    return entries;
  }

  std::unique_ptr<StoredObject> Open(const std::string& path) override {
    const auto file = files_->OpenInputFile(path);
    if (file.status().message().starts_with("Path does not exist"))
      throw std::runtime_error(kNoObject);
    return std::make_unique<Object>(Required(file));
  }

  std::unique_ptr<ByteSink> Create(const std::string& path,
                                   CancellationPoint cancellation) override {
    return std::make_unique<Upload>(Required(files_->OpenOutputStream(path)),
                                    std::move(cancellation));
  }

 private:
  static Entry EntryOf(const fs::FileInfo& info) {
    return {info.path(), info.IsDirectory(), info.size(), info.mtime().time_since_epoch().count()};
  }

  Library library_;
  std::shared_ptr<fs::FileSystem> files_ = Required(fs::S3FileSystem::Make(
      OptionsFromEnvironment(), arrow::io::IOContext(arrow::system_memory_pool())));
};

}  // namespace

ObjectStore& ConnectToS3() {
  static S3 s3;
  return s3;
}

}  // namespace cuboid::formats
