#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cuboid {

// Follows statements into and out of loops, IFs, procedures and EXPLAINs from their tokens alone.
// It is exact on well-formed text. On malformed text it leans towards closing a block, so that the
// parser gets to report the mistake.
class BlockTracker {
 public:
  // Takes the next token as it is written. Only words and `;` need to be whole.
  void Take(std::string_view token);

  // How many statements enclose the place after that token.
  size_t depth() const { return open_.size(); }

 private:
  enum class Block : uint8_t { kLoop, kIf, kProcedure, kExplain };
  enum class Place : uint8_t {
    kStart,       // of a statement
    kLoopHeader,  // from FOR or WHILE to LOOP
    kIfHeader,    // from IF to THEN
    kElsifHeader,
    kCreate,           // from CREATE to what it creates
    kProcedureHeader,  // from there to AS BEGIN
    kElsewhere,
  };

  void Begin(std::string_view token);
  void Continue(std::string_view token);
  void Open(Block block);
  void Close(std::string_view token_after_end);
  void CloseExplains();

  std::vector<Block> open_;
  Place place_ = Place::kStart;
  int64_t open_cases_ = 0;
  bool after_block_end_ = false;
  bool after_case_end_ = false;
  bool after_as_ = false;
};

}  // namespace cuboid
