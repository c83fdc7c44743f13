#pragma once

#include <map>

#include "gpu/card.h"
#include "gpu/host.h"

namespace cuboid::gpu {

// Brings a task's inputs onto a card, from its cache or else from the host. Throws an `Error` if a
// slice lies outside its block.
class BlockLoader {
 public:
  struct Policy {
    // Whether uploads go into the cache. A scan of more than fits would only flush it.
    bool caches = true;
    // Whether it holds what it has fetched, so that a second upload needs no second fetch.
    bool holds = false;
  };

  // The references must outlive it.
  BlockLoader(Card& card, const Host& host, Policy policy)
      : card_(card), host_(host), policy_(policy) {}

  // The input as one matrix of either order. It copies nothing if one block has it all.
  Dense Assemble(const SubmatrixRef& input, ElementType type);
  // The same as `AddProduct` takes it.
  Dense AssembleAligned(const SubmatrixRef& input, ElementType type);
  // The slice's cells as they lie in its input.
  Dense LoadDense(const SliceRef& slice, ElementType type);
  Sparse LoadSparse(const SliceRef& slice, ElementType type);
  // On the host.
  Submatrix Gather(const SubmatrixRef& input);

  // Lets go of the uploads that are not cached. Until then, none is repeated.
  void Release() { uncached_.clear(); }

 private:
  Resident Load(const SliceRef& slice, ElementType type);
  void Paint(const Dense& out, const SubmatrixRef& input);
  Sparse UploadWindow(const Block& block, const BlockKey& key);
  Block Fetch(const SliceRef& slice);
  std::optional<Resident> Find(const BlockKey& key);
  void Remember(const BlockKey& key, const Resident& block);

  Card& card_;
  const Host& host_;
  Policy policy_;
  std::map<BlockKey, Resident> uncached_;
  std::map<ObjectId, Block> held_;
};

}  // namespace cuboid::gpu
