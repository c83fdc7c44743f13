#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/base/persistent_map.h"
#include "optimizer/expr/bind_context.h"
#include "server/catalog/stored_matrix.h"

namespace cuboid {

// What a matrix keeps of its past.
struct History {
  HistoryEntry entry;
  // By their numbers, which have no gaps and end just before the present version's.
  PersistentMap<int64_t, StoredPtr> old;
};

// What a statement or a transaction has made of a matrix.
struct Amendment {
  MatrixPtr matrix;       // its next version; null if it has no new one
  std::string statement;  // that made it
  std::optional<Retention> retention;
};

// The versions of one stored matrix. It is copied in constant time.
struct Timeline {
  StoredPtr present;  // null before the first
  History history;

  // Null unless it is kept.
  StoredPtr Version(int64_t number) const;
  // Throws an error that says which versions there are, if that one is not kept.
  StoredPtr At(const Moment& moment, const std::string& name) const;
  // The oldest first.
  void ForEach(const std::function<void(const StoredPtr&)>& visit) const;

  // Puts it in the place of the version that has its number.
  void Replace(const StoredPtr& stored);
  // `store` makes the new version, if there is one. Without `now` this is the view from within a
  // transaction: that version has no time yet, and none expires.
  void Amend(const Amendment& amendment, std::optional<Timestamp> now,
             const std::function<StoredPtr(const VersionStamp&)>& store);
  // Whether the oldest version is no longer wanted.
  bool HasExpired(Timestamp now) const;
  // Lets all such go.
  void Expire(Timestamp now);
};

}  // namespace cuboid
