#include "parser/block_tracker.h"

#include <algorithm>
#include <utility>

#include "parser/scanner.h"

namespace cuboid {

void BlockTracker::Take(std::string_view token) {
  // Outside a header, END LOOP and END IF close a block even if a CASE still lacked its own END.
  const bool missed_end = std::exchange(after_case_end_, false) && place_ == Place::kElsewhere &&
                          (Spells(token, "LOOP") || Spells(token, "IF"));
  if (std::exchange(after_block_end_, false) || missed_end) Close(token);

  if (token == ";") {
    CloseExplains();
    open_cases_ = 0;
    place_ = Place::kStart;
  } else if (place_ == Place::kStart) {
    Begin(token);
  } else {
    Continue(token);
  }
  after_as_ = Spells(token, "AS");
}

// FOR, WHILE, IF, ELSIF and EXPLAIN are keywords only here. Anywhere else they are names.
void BlockTracker::Begin(std::string_view token) {
  if (Spells(token, "FOR") || Spells(token, "WHILE")) {
    place_ = Place::kLoopHeader;
  } else if (Spells(token, "IF")) {
    place_ = Place::kIfHeader;
  } else if (Spells(token, "ELSIF")) {
    place_ = Place::kElsifHeader;
  } else if (Spells(token, "CREATE")) {
    place_ = Place::kCreate;
  } else if (Spells(token, "EXPLAIN")) {
    Open(Block::kExplain);
  } else if (!Spells(token, "ANALYZE") && !Spells(token, "ELSE")) {
    place_ = Place::kElsewhere;
    Continue(token);
  }
}

void BlockTracker::Continue(std::string_view token) {
  if (place_ == Place::kCreate) {
    if (Spells(token, "OR") || Spells(token, "REPLACE")) return;
    place_ = Spells(token, "PROCEDURE") ? Place::kProcedureHeader : Place::kElsewhere;
  } else if (place_ == Place::kProcedureHeader && after_as_ && Spells(token, "BEGIN")) {
    Open(Block::kProcedure);
  } else if (Spells(token, "CASE")) {
    ++open_cases_;
  } else if (open_cases_ > 0) {
    after_case_end_ = Spells(token, "END");
    if (after_case_end_) --open_cases_;
  } else if (Spells(token, "END")) {
    after_block_end_ = true;
    place_ = Place::kElsewhere;
  } else if (place_ == Place::kLoopHeader && Spells(token, "LOOP")) {
    Open(Block::kLoop);
  } else if (place_ == Place::kIfHeader && Spells(token, "THEN")) {
    Open(Block::kIf);
  } else if (place_ == Place::kElsifHeader && Spells(token, "THEN")) {
    place_ = Place::kStart;
  }
}

void BlockTracker::Open(Block block) {
  open_.push_back(block);
  place_ = Place::kStart;
}

// END LOOP also closes any IF that was left open inside the loop, and the other way round.
// A plain END closes a procedure, with all in it.
void BlockTracker::Close(std::string_view token_after_end) {
  if (!Spells(token_after_end, "LOOP") && !Spells(token_after_end, "IF")) {
    const auto procedure = std::ranges::find(open_, Block::kProcedure);
    if (procedure != open_.end()) {
      open_.erase(procedure, open_.end());
      return;
    }
  }
  while (!open_.empty()) {
    const Block block = open_.back();
    open_.pop_back();
    if (block == Block::kLoop && !Spells(token_after_end, "IF")) return;
    if (block == Block::kIf && !Spells(token_after_end, "LOOP")) return;
  }
}

void BlockTracker::CloseExplains() {
  while (!open_.empty() && open_.back() == Block::kExplain) open_.pop_back();
}

}  // namespace cuboid
