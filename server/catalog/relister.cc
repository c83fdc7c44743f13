#include "server/catalog/relister.h"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "server/cluster/matrix_objects.h"

namespace cuboid {

Relister::Relister(MatrixWriter& writer, Membership& membership, HoldersOf holders_of)
    : writer_(writer), membership_(membership), holders_of_(std::move(holders_of)) {}

const Holders& Relister::Of(const PlacedObject& object, int64_t bytes) {
  const auto known = holders_.find(object.id);
  if (known != holders_.end()) return known->second;
  return holders_.emplace(object.id, holders_of_(object, bytes)).first->second;
}

Relister::Directory& Relister::DirectoryOf(const StoredMatrix& stored) {
  const auto [found, is_new] = directories_.try_emplace(stored.entry().directory.id);
  if (is_new) {
    found->second.blocks_differ =
        std::ranges::any_of(*stored.blocks(), [&](const BlockEntry& block) {
          return Of(block.object, block.bytes) != block.object.holders;
        });
  }
  return found->second;
}

bool Relister::NeedsNewDirectory(const StoredMatrix& stored) {
  const PlacedObject& listed = stored.entry().directory;
  return DirectoryOf(stored).blocks_differ || listed.holders.empty() ||
         membership_.locations().Of(listed).stored != listed.holders;
}

bool Relister::Differs(const StoredMatrix& stored) {
  bool differs = NeedsNewDirectory(stored);
  ForEachObject(stored.Outline(), [&](const PlacedObject& object, int64_t bytes) {
    differs = differs || Of(object, bytes) != object.holders;
  });
  return differs;
}

StoredPtr Relister::Relisted(const StoredMatrix& stored) {
  const auto relisted = [this](Matrix matrix) {
    return WithHolders(std::move(matrix), std::bind_front(&Relister::Of, this));
  };
  CatalogEntry entry = stored.entry();
  CopyListing(relisted(stored.Outline()), entry);
  MatrixPtr loaded = stored.loaded();
  if (loaded) loaded = std::make_shared<const Matrix>(relisted(*loaded));
  const auto with = [&](DirectoryPtr directory) {
    return std::make_shared<const StoredMatrix>(std::move(entry), stored.revision(), membership_,
                                                std::move(directory), loaded);
  };
  if (!NeedsNewDirectory(stored)) return with(stored.directory());
  StoredPtr& replacement = DirectoryOf(stored).replacement;
  if (replacement) {
    entry.directory = replacement->entry().directory;
    return with(replacement->directory());
  }
  Matrix placed = relisted({.blocks = *stored.blocks()});
  const auto [object, pin] = writer_.PutDirectory(placed);
  entry.directory = object;
  return replacement = with(std::make_shared<BlockDirectory>(std::move(placed.blocks)));
}

}  // namespace cuboid
