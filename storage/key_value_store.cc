#include "storage/key_value_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include "core/error.h"
#include "core/format.h"

namespace cuboid {
namespace {

void Check(const rocksdb::Status& status, const std::filesystem::path& folder) {
  if (status.ok()) return;
  throw Error(ErrorCode::kStorage, Format("{}: {}", folder.string(), status.ToString()));
}

rocksdb::Options StoreOptions() {
  rocksdb::Options options;
  options.create_if_missing = true;
  // Blocks are large, incompressible and cached by the buffer pool: they go to blob files, which
  // compactions do not rewrite, and RocksDB's own buffers stay small.
  options.enable_blob_files = true;
  options.min_blob_size = 4 << 10;
  options.enable_blob_garbage_collection = true;
  options.compression = rocksdb::kNoCompression;
  // A flush spends most of its time on checksums, so two run at once. With more than three
  // buffers, RocksDB would throttle the writer before they are full.
  options.write_buffer_size = 8 << 20;
  options.max_write_buffer_number = 3;
  options.max_background_flushes = 2;
  options.max_background_compactions = 1;
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(4 << 20);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::WriteOptions Unlogged() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

}  // namespace

KeyValueStore::KeyValueStore(std::filesystem::path folder) : folder_(std::move(folder)) {
  Check(rocksdb::DB::Open(StoreOptions(), folder_.string(), &db_), folder_);
}

KeyValueStore::~KeyValueStore() = default;

bool KeyValueStore::Get(std::string_view key, const std::function<void(Bytes)>& read) const {
  rocksdb::PinnableSlice value;
  const rocksdb::Status status = db_->Get({}, db_->DefaultColumnFamily(), key, &value);
  if (status.IsNotFound()) return false;
  Check(status, folder_);
  read(std::as_bytes(std::span(value.data(), value.size())));
  return true;
}

std::optional<std::string> KeyValueStore::KeyFrom(std::string_view key) const {
  rocksdb::ReadOptions options;
  options.allow_unprepared_value = true;
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
  cursor->Seek(key);
  Check(cursor->status(), folder_);
  if (!cursor->Valid()) return std::nullopt;
  return cursor->key().ToString();
}

void KeyValueStore::Commit(const Changes& changes) {
  rocksdb::WriteBatch batch;
  for (const auto& [key, value] : changes) {
    Check(value ? batch.Put(key, *value) : batch.Delete(key), folder_);
  }
  rocksdb::WriteOptions options;
  options.sync = true;
  Check(db_->Write(options, &batch), folder_);
}

void KeyValueStore::PutUnlogged(std::string_view key, Bytes value) {
  const rocksdb::Slice slice(reinterpret_cast<const char*>(value.data()), value.size());
  Check(db_->Put(Unlogged(), key, slice), folder_);
}

void KeyValueStore::DeleteUnlogged(std::string_view key) {
  Check(db_->Delete(Unlogged(), key), folder_);
}

void KeyValueStore::Flush() { Check(db_->Flush(rocksdb::FlushOptions()), folder_); }

}  // namespace cuboid
