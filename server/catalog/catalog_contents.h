#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "core/base/persistent_map.h"
#include "server/catalog/procedure.h"
#include "server/catalog/timeline.h"
#include "storage/catalog.h"

namespace cuboid {

// The stored matrices and procedures at one moment. It is copied in constant time, and changed in
// logarithmic time.
class CatalogContents {
 public:
  CatalogContents(const Catalog& catalog, Membership& membership);

  // Their present versions. They and the histories change through `Set`.
  PersistentMap<std::string, StoredPtr> matrices;
  PersistentMap<std::string, History> histories;        // of those that keep one
  PersistentMap<std::string, ProcedurePtr> procedures;  // by their names in lower case

  bool empty() const { return matrices.empty() && procedures.empty(); }
  // It has no present version if the name is free.
  Timeline TimelineOf(const std::string& name) const;
  void Set(const std::string& name, const Timeline& timeline);

  // Every kept version of every matrix.
  void ForEachVersion(const std::function<void(const std::string&, const StoredPtr&)>& visit) const;
  // The largest few matrices that have an axis of this length.
  std::vector<StoredPtr> LargestWithAxis(int64_t length) const;

  // Adds the records in which this differs from `before`, in time that grows with their number.
  // `listed` gets the versions that those describe.
  void AddDifferences(const CatalogContents& before, Catalog::Changes& records,
                      std::vector<StoredPtr>& listed) const;

 private:
  // An axis's length, the matrix's bytes negated, and its name.
  using AxisKey = std::tuple<int64_t, int64_t, std::string>;

  void SetPresent(const std::string& name, const StoredPtr& stored);

  PersistentMap<AxisKey, std::monostate> axes_;
};

}  // namespace cuboid
