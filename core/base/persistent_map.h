#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/check.h"

namespace cuboid {

// An ordered map that is copied in constant time. A change makes O(log n) nodes of an AVL tree
// anew, and shares the others with the copies, which may be in use on other threads.
template <typename Key, typename Value>
class PersistentMap {
  struct Node;
  using NodePtr = std::shared_ptr<const Node>;

 public:
  using value_type = std::pair<const Key, Value>;

  // Any change of this map invalidates it, as it does pointers to entries.
  class Iterator {
   public:
    using value_type = PersistentMap::value_type;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const Node* root) { Descend(root); }
    Iterator(const Node* node, const Key& least) {
      while (node != nullptr) {
        const bool counts = least <= node->entry->first;
        if (counts) path_.push_back(node);
        node = (counts ? node->left : node->right).get();
      }
    }

    const value_type& operator*() const { return *path_.back()->entry; }
    const value_type* operator->() const { return &**this; }
    Iterator& operator++() {
      const Node* done = path_.back();
      path_.pop_back();
      Descend(done->right.get());
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    void Descend(const Node* node) {
      for (; node != nullptr; node = node->left.get()) path_.push_back(node);
    }

    std::vector<const Node*> path_;  // the nodes whose left subtrees it is in
  };

  Iterator begin() const { return Iterator(root_.get()); }
  Iterator end() const { return {}; }
  Iterator lower_bound(const Key& key) const { return {root_.get(), key}; }
  bool empty() const { return !root_; }
  size_t size() const { return size_; }

  // The last entry that `holds` is true of, or null. It must be true of all before that one.
  const value_type* LastWhere(const auto& holds) const {
    const value_type* last = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool does = holds(*node->entry);
      if (does) last = node->entry.get();
      node = (does ? node->right : node->left).get();
    }
    return last;
  }
  // Null if the key is absent.
  const Value* Find(const Key& key) const {
    const value_type* last = LastWhere([&](const value_type& entry) { return entry.first <= key; });
    return last != nullptr && last->first == key ? &last->second : nullptr;
  }
  bool contains(const Key& key) const { return Find(key) != nullptr; }
  const Value& at(const Key& key) const {
    const Value* value = Find(key);
    CUBOID_CHECK(value != nullptr);
    return *value;
  }

  void Set(Key key, Value value) {
    if (!contains(key)) ++size_;
    root_ = With(root_, std::make_shared<const value_type>(std::move(key), std::move(value)));
  }
  void Erase(const Key& key) {
    if (!contains(key)) return;
    root_ = Without(*root_, key);
    --size_;
  }

  // Calls `visit(key, before, after)` for each key that was set or erased on the way from one map
  // to the other. A value is null where the key is absent. It skips the subtrees that they share.
  static void Compare(const PersistentMap& from, const PersistentMap& to, const auto& visit) {
    Cursor a(from.root_.get());
    Cursor b(to.root_.get());
    while (!a.done() || !b.done()) {
      if (a.height() > 0 && b.height() > 0 && a.node() == b.node()) {
        a.Skip();
        b.Skip();
      } else if (a.height() > 0 || b.height() > 0) {
        (a.height() >= b.height() ? a : b).Open();
      } else {
        const bool in_a = b.done() || (!a.done() && a.key() <= b.key());
        const bool in_b = a.done() || (!b.done() && b.key() <= a.key());
        const Key& key = in_a ? a.key() : b.key();
        const Value* before = in_a ? a.Take() : nullptr;
        const Value* after = in_b ? b.Take() : nullptr;
        if (before != after) visit(key, before, after);
      }
    }
  }

 private:
  using EntryPtr = std::shared_ptr<const value_type>;
  struct Node {
    NodePtr left;
    EntryPtr entry;
    NodePtr right;
    int height = 0;
  };

  // What is left of a tree, as a series of whole subtrees and single entries.
  class Cursor {
   public:
    explicit Cursor(const Node* root) { Push(root); }

    bool done() const { return rest_.empty(); }
    // Of the next subtree, or 0 if an entry or the end comes next.
    int height() const { return done() ? 0 : rest_.back().second; }
    const Node* node() const { return rest_.back().first; }
    const Key& key() const { return node()->entry->first; }

    void Skip() { rest_.pop_back(); }
    const Value* Take() {
      const Value* value = &node()->entry->second;
      Skip();
      return value;
    }
    void Open() {
      const Node* opened = node();
      Skip();
      Push(opened->right.get());
      rest_.emplace_back(opened, 0);
      Push(opened->left.get());
    }

   private:
    void Push(const Node* subtree) {
      if (subtree != nullptr) rest_.emplace_back(subtree, subtree->height);
    }

    std::vector<std::pair<const Node*, int>> rest_;  // the next is last
  };

  static int Height(const NodePtr& node) { return node ? node->height : 0; }

  static NodePtr Join(NodePtr left, EntryPtr entry, NodePtr right) {
    const int height = 1 + std::max(Height(left), Height(right));
    return std::make_shared<const Node>(std::move(left), std::move(entry), std::move(right),
                                        height);
  }

  // The same, for sides whose heights may differ by two.
  static NodePtr Balance(const NodePtr& left, const EntryPtr& entry, const NodePtr& right) {
    if (Height(left) > Height(right) + 1) {
      const NodePtr& inner = left->right;
      if (Height(left->left) >= Height(inner))
        return Join(left->left, left->entry, Join(inner, entry, right));
      return Join(Join(left->left, left->entry, inner->left), inner->entry,
                  Join(inner->right, entry, right));
    }
    if (Height(right) > Height(left) + 1) {
      const NodePtr& inner = right->left;
      if (Height(right->right) >= Height(inner))
        return Join(Join(left, entry, inner), right->entry, right->right);
      return Join(Join(left, entry, inner->left), inner->entry,
                  Join(inner->right, right->entry, right->right));
    }
    return Join(left, entry, right);
  }

  static NodePtr With(const NodePtr& node, const EntryPtr& entry) {
    if (!node) return Join(nullptr, entry, nullptr);
    if (entry->first < node->entry->first)
      return Balance(With(node->left, entry), node->entry, node->right);
    if (node->entry->first < entry->first)
      return Balance(node->left, node->entry, With(node->right, entry));
    return Join(node->left, entry, node->right);
  }

  // The key must be present.
  static NodePtr Without(const Node& node, const Key& key) {
    if (key < node.entry->first) return Balance(Without(*node.left, key), node.entry, node.right);
    if (node.entry->first < key) return Balance(node.left, node.entry, Without(*node.right, key));
    if (!node.right) return node.left;
    const Node* next = node.right.get();
    while (next->left) next = next->left.get();
    return Balance(node.left, next->entry, Without(*node.right, next->entry->first));
  }

  NodePtr root_;
  size_t size_ = 0;
};

}  // namespace cuboid
