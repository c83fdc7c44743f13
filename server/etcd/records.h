#pragma once

#include <memory>

#include "storage/record_store.h"

namespace cuboid::etcd {

class Leadership;

// The catalog's records in etcd, as docs/storage.md lays them out. It finishes a commit that an
// earlier term left halfway, and refuses a newer format. The term must outlive it.
std::unique_ptr<RecordStore> OpenRecords(Leadership& term);

}  // namespace cuboid::etcd
