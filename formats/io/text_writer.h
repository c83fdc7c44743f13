#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/base/data_file.h"
#include "formats/base/pipeline.h"
#include "formats/io/compression.h"

namespace cuboid::formats {

// Writes a text file of `head` and then of items, in order, which several threads spell out.
template <typename Item>
class TextWriter {
 public:
  // `spell(item, text)` appends to `text`. A thread takes at least `piece_items` at once.
  template <typename Spell>
  TextWriter(const DataFile& file, std::string_view head, const Spell& spell,
             size_t piece_items = size_t{1} << 13)
      : piece_items_(piece_items),
        sink_(CreateContent(file)),
        pipeline_(
            file.request->threads,
            [spell](Piece& piece) {
              piece.text.clear();
              for (const Item& item : piece.items) spell(item, piece.text);
              piece.items.clear();
            },
            [this](Piece& piece) { sink_->Write(piece.text); }) {
    sink_->Write(head);
  }

  void Add(std::span<const Item> items) {
    std::vector<Item>& waiting = pipeline_.vacant().items;
    waiting.insert(waiting.end(), items.begin(), items.end());
    if (waiting.size() >= piece_items_) pipeline_.Start();
  }

  void Finish() {
    pipeline_.Start();
    pipeline_.Drain();
    sink_->Finish();
  }

 private:
  struct Piece {
    std::vector<Item> items;
    std::string text;
  };

  size_t piece_items_;
  std::unique_ptr<ByteSink> sink_;
  Pipeline<Piece> pipeline_;
};

}  // namespace cuboid::formats
