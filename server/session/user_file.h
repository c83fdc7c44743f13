#pragma once

#include "core/base/temporary_folder.h"
#include "formats/files.h"
#include "formats/s3/s3.h"
#include "parser/syntax.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// The file that a statement names, on the client or beneath one of the server's roots, which may be
// on S3. Errors point at its path.
class UserFile {
 public:
  // The references must outlive it.
  UserFile(const syntax::FileClause& clause, StatementContext& context, ClientPort& client);
  UserFile(const UserFile&) = delete;
  UserFile& operator=(const UserFile&) = delete;

  const std::string& name() const { return request_.name; }

  // From now on, a header of triplets is matched with these names.
  void Expect(const TripletSchema& schema) { request_.expected = schema; }
  // From now on, a table is written in order to be read back with its types.
  void KeepTypes() { request_.keeps_types = true; }
  // Puts it on the workers. `inspect` is called once, with all but its cells.
  MatrixPtr ReadMatrix(const std::function<void(const MatrixHeader&)>& inspect =
                           [](const MatrixHeader&) {}) const;
  // As formats/files.h has it. This object must outlive the result.
  std::unique_ptr<TableSource> OpenTable(std::span<const Column> declared = {}) const;
  // Computes it, and writes its cells or its picture.
  void Write(const NodePtr& matrix) const;
  void Write(TableSource& table) const;

  // For files of other formats. These pass the path of a local copy.
  const FileOptions& options() const { return request_.options; }
  void Fetch(const std::function<void(const std::filesystem::path&)>& read) const;
  void Deliver(const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  std::vector<LocalFile> LocalFilesOf(const std::string& path) const;
  std::vector<S3Object> ObjectsOf(const std::string& path) const;
  std::vector<LocalFile> Download(const std::string& path, std::span<const S3Object> objects) const;
  MatrixPtr ReadDataSet(std::span<const S3Object> parts,
                        const std::function<void(const MatrixHeader&)>& inspect) const;

  StatementContext& context_;
  const FileRoots& roots_;
  ClientPort& client_;
  size_t position_;
  TemporaryFolder folder_;
  FileRequest request_;
  mutable int64_t downloads_ = 0;
};

// The value of an option or a setting. A bare word that names no variable is that word.
FileOptionValue OptionValue(const syntax::Option& option, StatementContext& context);
// The same, as text.
std::string SpelledOption(const syntax::Option& option, StatementContext& context);

}  // namespace cuboid
