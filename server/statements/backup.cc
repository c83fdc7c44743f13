#include "server/statements/backup.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/block_check.h"
#include "parser/parser.h"
#include "server/cluster/rebalance.h"
#include "server/transfer/block_uploader.h"
#include "server/transfer/label_transfer.h"
#include "storage/backup_file.h"

namespace cuboid {
namespace {

using enum BackupRecord;

std::string TextOf(const Buffer& record) {
  return {reinterpret_cast<const char*>(record.data()), record.size()};
}

// Reads a record, and blames the backup for whatever `decode` finds wrong with it.
auto Decoded(BackupReader& in, BackupRecord kind, MemoryPool& pool, const auto& decode) {
  const Buffer record = in.Read(kind, pool);
  try {
    return decode(record);
  } catch (const Error& error) {
    throw in.Damaged(error.what());
  }
}

ProcedurePtr ProcedureIn(const Buffer& record) {
  if (!std::holds_alternative<syntax::CreateProcedure>(ParseStatement(TextOf(record)).form))
    throw Error(ErrorCode::kSyntax, "a procedure is another statement");
  return std::make_shared<const Procedure>(TextOf(record));
}

Block BlockIn(const Buffer& record) {
  CheckBlock(record);
  return Block::FromBuffer(record);
}

struct Tally {
  int64_t matrices = 0, procedures = 0, bytes = 0;

  std::string Describe() const {
    return Format("{} {} ({}) and {}", matrices, matrices == 1 ? "matrix" : "matrices",
                  FormatBytes(bytes), Counted(procedures, "procedure"));
  }
};

// A part at a time: protobuf reads messages that follow one another as one.
std::string RecordOf(LabelReader labels) {
  constexpr int64_t kLabelsAtOnce = 1 << 17;
  std::string record;
  for (int64_t first = 0; first == 0 || first < labels.size(); first += kLabelsAtOnce)
    record += Encode(labels.Read({first, std::min(first + kLabelsAtOnce, labels.size())}));
  return record;
}

void WriteMatrix(const std::string& name, const Matrix& matrix, const ObjectReader& read,
                 BindContext& context, BackupWriter& out) {
  CatalogEntry entry = Summarize(matrix);
  entry.directory.holders = {0};  // where anything was means nothing in a backup
  out.Write(kName, BytesOf(name));
  out.Write(kEntry, BytesOf(Encode(entry)));
  out.Write(kDirectory, BytesOf(Encode(matrix.blocks)));
  MemoryPool pool;
  for (const LabelSetPtr& labels : {matrix.type.row_labels, matrix.type.col_labels}) {
    if (labels) out.Write(kLabels, BytesOf(RecordOf(context.OpenLabels(labels))));
  }
  for (const BlockEntry& block : matrix.blocks)
    out.Write(kBlock, read(block.object, {}, pool).bytes());
}

// Checksums catch accidents. These checks keep a file that was put together wrongly from the
// kernels.
class MatrixReader {
 public:
  explicit MatrixReader(BackupReader& in) : in_(in) {}

  MatrixPtr Read(const PlanContext& resources, int label_copies, const Attempt& attempt) {
    const CatalogEntry entry = Decode(kEntry, DecodeCatalogEntry);
    Matrix matrix{entry.type, entry.blocking, Decode(kDirectory, DecodeDirectory),
                  attempt.membership().versions().Create()};
    matrix.schema = entry.schema;
    matrix.has_format1_blocks = entry.has_format1_blocks;
    CheckDirectory(matrix);
    for (const auto& [labels, length] : {std::pair(&matrix.type.row_labels, entry.type.shape.rows),
                                         {&matrix.type.col_labels, entry.type.shape.cols}}) {
      if (*labels) *labels = UploadLabels(ReadLabels(length), label_copies, attempt);
    }
    const std::vector<WorkerId> homes = HomesFor(matrix, resources);
    BlockUploader uploader(attempt, static_cast<double>(matrix.bytes()));
    for (size_t n = 0; n < homes.size(); ++n) {
      const ObjectId& id = matrix.blocks[n].object.id;
      uploader.Send({*matrix.pin, id.row, id.col}, ReadBlock(matrix, matrix.blocks[n]), homes[n]);
    }
    matrix.blocks = std::move(uploader).Finish();
    return std::make_shared<const Matrix>(std::move(matrix));
  }

 private:
  template <typename T>
  T Decode(BackupRecord kind, T (*decode)(std::span<const std::byte>)) {
    return Decoded(in_, kind, pool_, [&](const Buffer& record) { return decode(record.bytes()); });
  }

  void CheckDirectory(const Matrix& matrix) const {
    const Region grid = matrix.blocking.Covering(Region::Of(matrix.type.shape));
    for (std::pair<int64_t, int64_t> last(-1, -1); const BlockEntry& block : matrix.blocks) {
      const std::pair place(block.object.id.row, block.object.id.col);
      if (!grid.rows.Contains(place.first) || !grid.cols.Contains(place.second) ||
          place <= std::exchange(last, place))
        throw in_.Damaged("a block is listed out of place");
    }
  }

  Labels ReadLabels(int64_t length) {
    Labels labels = Decode(kLabels, DecodeLabels);
    if (labels.size() != length || labels.Repeated())
      throw in_.Damaged("labels do not fit their axis");
    return labels;
  }

  Block ReadBlock(const Matrix& matrix, const BlockEntry& listed) {
    const Block block = Decoded(in_, kBlock, pool_, BlockIn);
    if (block.shape() != matrix.CellsOf(listed).shape() || block.kind() != matrix.type.kind ||
        block.type() != matrix.type.element)
      throw in_.Damaged("a block does not fit its matrix");
    return block;
  }

  BackupReader& in_;
  MemoryPool pool_;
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
    for (const auto& [name, entry] : entries) {
      const ObjectReader read = context.driver().retry_runner().ReaderFor(name);
      WriteMatrix(name,
                  *context.EnsureReplicated(context.driver().Merged(context.Stored(name), name)),
                  read, context, out);
      tally = {tally.matrices + 1, tally.procedures, tally.bytes + entry.bytes};
    }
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
      const ProcedurePtr procedure = Decoded(in, kProcedure, pool, ProcedureIn);
      const std::string& name = procedure->definition().name.text;
      const ProcedurePtr existing = context.FindProcedure(name);
      require_free(existing && !existing->in_library(), "the procedure " + name);
      context.StoreProcedure(name, procedure);
    }
    for (; in.Peek() == kName; ++tally.matrices) {
      const std::string name = TextOf(in.Read(kName, pool));
      if (name.empty() || !IsUtf8(name)) throw in.Damaged("a name is empty, or not UTF-8");
      require_free(context.IsStored(name), "the matrix " + name);
      const MatrixPtr matrix = context.Receive(
          [&, start = in.position()](const PlanContext& resources, const Attempt& attempt) {
            in.Seek(start);
            return MatrixReader(in).Read(resources, context.database().matrices().replicas(),
                                         attempt);
          });
      context.Store(name, matrix);
      context.state().variables.erase(name);
      tally.bytes += matrix->bytes();
    }
    in.Finish();
  });
  client.SendNotice("read a backup of " + tally.Describe());
}

}  // namespace cuboid
