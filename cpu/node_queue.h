#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory_resource>
#include <utility>
#include <vector>

#include "core/base/memory_pool.h"

namespace cuboid {

// A priority queue that each of the nodes 0, 1, … passes through at most once, the least key first.
// It is a heap with four children to a parent.
template <typename Key>
class NodeQueue {
 public:
  NodeQueue(int64_t nodes, MemoryPool& pool) : heap_(&pool), places_(nodes, kNever, &pool) {
    heap_.reserve(nodes);
  }

  bool empty() const { return heap_.empty(); }
  uint32_t front() const { return heap_.front().node; }
  bool HasEntered(int64_t node) const { return places_[node] != kNever; }

  // Adds the node or lowers its key, unless it has left.
  void Offer(uint32_t node, Key key) {
    if (places_[node] == kLeft) return;
    if (places_[node] == kNever) {
      heap_.emplace_back();
      Raise({key, node}, heap_.size() - 1);
    } else {
      Raise({key, node}, places_[node]);
    }
  }

  // The hole sinks to the bottom, where the last entry nearly always belongs.
  uint32_t Pop() {
    const uint32_t node = front();
    const size_t last = heap_.size() - 1;
    size_t hole = 0;
    while (kChildren * hole + kChildren < last) {
      const size_t child = LeastOfFour(kChildren * hole + 1);
      Put(heap_[child], std::exchange(hole, child));
    }
    size_t least = last;
    for (size_t child = kChildren * hole + 1; child < last; ++child) {
      if (heap_[child].key < heap_[least].key) least = child;
    }
    if (least != last) Put(heap_[least], std::exchange(hole, least));
    if (hole != last) Raise(heap_[last], hole);
    heap_.pop_back();
    places_[node] = kLeft;
    return node;
  }

 private:
  static constexpr size_t kChildren = 4;
  static constexpr uint32_t kNever = std::numeric_limits<uint32_t>::max();
  static constexpr uint32_t kLeft = kNever - 1;

  struct Entry {
    Key key = 0;
    uint32_t node = 0;
  };

  // By arithmetic, since no branch could predict it.
  size_t LeastOfFour(size_t first) const {
    const Key left = std::min(heap_[first].key, heap_[first + 1].key);
    const Key right = std::min(heap_[first + 2].key, heap_[first + 3].key);
    const size_t pair = first + 2 * static_cast<size_t>(right < left);
    return pair + static_cast<size_t>(heap_[pair + 1].key < heap_[pair].key);
  }

  void Put(Entry entry, size_t place) {
    heap_[place] = entry;
    places_[entry.node] = static_cast<uint32_t>(place);
  }

  void Raise(Entry entry, size_t hole) {
    while (hole > 0) {
      const size_t parent = (hole - 1) / kChildren;
      if (heap_[parent].key <= entry.key) break;
      Put(heap_[parent], std::exchange(hole, parent));
    }
    Put(entry, hole);
  }

  std::pmr::vector<Entry> heap_;
  std::pmr::vector<uint32_t> places_;  // of each node, in the heap
};

}  // namespace cuboid
