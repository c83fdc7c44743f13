#pragma once

#include <cstdint>

#include "parser/syntax.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

// INSERT, UPDATE and DELETE. Each gives the next version of `source`, which is an `op::Source`.
namespace cuboid {

struct Changed {
  MatrixPtr matrix;
  int64_t cells = 0;  // that were inserted, or that WHERE found
};

Changed Change(const NodePtr& source, const syntax::Insert& insert, StatementContext& context,
               ClientPort& client);
Changed Change(const NodePtr& source, const syntax::Update& update, StatementContext& context,
               ClientPort& client);
Changed Change(const NodePtr& source, const syntax::Delete& deletion, StatementContext& context,
               ClientPort& client);

}  // namespace cuboid
