#include "server/statements/backup.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "parser/parser.h"
#include "server/statements/matrix_backup.h"
#include "server/statements/matrix_restore.h"
#include "storage/backup_file.h"

namespace cuboid {
namespace {

using enum BackupRecord;

std::string TextOf(const Buffer& record) {
  return {reinterpret_cast<const char*>(record.data()), record.size()};
}

ProcedurePtr ProcedureIn(const Buffer& record) {
  if (!std::holds_alternative<syntax::CreateProcedure>(ParseStatement(TextOf(record)).form))
    throw Error(ErrorCode::kSyntax, "a procedure is another statement");
  return std::make_shared<const Procedure>(TextOf(record));
}

struct Tally {
  int64_t matrices = 0, tables = 0, old_versions = 0, procedures = 0, bytes = 0;

  void Add(const Timeline& timeline) {
    ++(timeline.present->entry().table ? tables : matrices);
    old_versions += std::ssize(timeline.history.old);
  }
  std::string Describe() const {
    return Format("{} {}{}{} ({}) and {}", matrices, matrices == 1 ? "matrix" : "matrices",
                  tables > 0 ? " and " + Counted(tables, "table") : "",
                  old_versions > 0 ? " with " + Counted(old_versions, "old version") : "",
                  FormatBytes(bytes), Counted(procedures, "procedure"));
  }
};

bool Replaces(const UserFile& file) {
  bool replace = false;
  for (const auto& [name, value] : file.options()) {
    replace = value == FileOptionValue(1.0) || value == FileOptionValue("true");
    if (name != "replace" ||
        !(replace || value == FileOptionValue(0.0) || value == FileOptionValue("false")))
      throw Error(ErrorCode::kArgument,
                  "the only option of RESTORE is replace, which is true or false");
  }
  return replace;
}

bool HoldsSomething(const UserFile& backup) {
  bool holds = false;
  try {
    backup.Fetch([&](const std::filesystem::path& local) {
      holds = BackupReader(local, backup.name()).Peek() != kEnd;
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFile) throw;
  }
  return holds;
}

}  // namespace

void Backup(const UserFile& file, StatementContext& context, ClientPort& client) {
  if (!file.options().empty()) throw Error(ErrorCode::kArgument, "BACKUP takes no options");
  const auto procedures = context.Procedures();
  const auto entries = context.StoredEntries();
  const auto in_library = [](const auto& named) { return named.second->in_library(); };
  Tally tally;
  file.Deliver([&](const std::filesystem::path& local) {
    if (entries.empty() && std::ranges::all_of(procedures, in_library) && HoldsSomething(file)) {
      throw Error(
          ErrorCode::kFile,
          Format("this database is empty, so it does not replace the backup {}", file.name()),
          "check --data or --connect; if an empty backup is meant, delete that file first");
    }
    BackupWriter out(local, file.name());
    for (const auto& [name, procedure] : procedures) {
      if (procedure->in_library()) continue;
      out.Write(kProcedure, BytesOf(procedure->text()));
      ++tally.procedures;
    }
    context.driver().Checkpoint();
    const Timestamp now = context.database().membership().runtime().WallTime();
    MatrixBackup matrices(out, context);
    for (const auto& [name, entry] : entries) {
      const Timeline timeline = context.TimelineOf(name, now);
      matrices.Write(name, timeline);
      tally.Add(timeline);
    }
    tally.bytes = matrices.bytes();
    out.Finish();
  });
  client.SendNotice("backed up " + tally.Describe());
}

void Restore(const UserFile& file, StatementContext& context, ClientPort& client) {
  context.RequireWriteAccess("restore a backup");
  const auto require_free = [replace = Replaces(file)](bool taken, const std::string& what) {
    if (!taken || replace) return;
    throw Error(ErrorCode::kName, what + " already exists, so nothing was restored",
                "WITH (replace = true) overwrites it");
  };
  Tally tally;
  file.Fetch([&](const std::filesystem::path& local) {
    BackupReader in(local, file.name());
    MemoryPool pool;
    for (; in.Peek() == kProcedure; ++tally.procedures) {
      const ProcedurePtr procedure = in.Decode(kProcedure, pool, ProcedureIn);
      const std::string& name = procedure->definition().name.text;
      const ProcedurePtr existing = context.FindProcedure(name);
      require_free(existing && !existing->in_library(), "the procedure " + name);
      context.StoreProcedure(name, procedure);
    }
    MatrixRestore matrices(in, context);
    while (in.Peek() == kName) {
      const std::string name = TextOf(in.Read(kName, pool));
      if (name.empty() || !IsUtf8(name)) throw in.Damaged("a name is empty, or not UTF-8");
      require_free(context.IsStored(name),
                   (context.IsTable(name) ? "the table " : "the matrix ") + name);
      Timeline timeline = matrices.Read();
      tally.Add(timeline);
      context.Restore(name, std::move(timeline));
      context.state().variables.erase(name);
    }
    tally.bytes = matrices.bytes();
    in.Finish();
  });
  client.SendNotice("read a backup of " + tally.Describe());
}

}  // namespace cuboid
