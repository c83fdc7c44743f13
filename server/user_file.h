#pragma once

#include "core/temporary_folder.h"
#include "formats/files.h"
#include "parser/syntax.h"
#include "server/client_port.h"
#include "server/workspace.h"

namespace cuboid {

// The file that a statement names, on the client or beneath one of the server's roots.
// Errors point at its path.
class UserFile {
 public:
  // The references must outlive it.
  UserFile(const syntax::FileClause& clause, Workspace& workspace, ClientPort& client);
  UserFile(const UserFile&) = delete;
  UserFile& operator=(const UserFile&) = delete;

  const std::string& name() const { return request_.name; }

  // Calls `use` with the open file, whose faults may show only as it is read.
  void ReadMatrix(const std::function<void(MatrixSource&)>& use) const;
  Table ReadTable() const;
  // Computes it, and writes its cells or its picture.
  void Write(const NodePtr& matrix) const;
  void Write(TableSource& table) const;

  // For files of other formats. These pass the path of a local copy.
  const FileOptions& options() const { return request_.options; }
  void Fetch(const std::function<void(const std::filesystem::path&)>& read) const;
  void Deliver(const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  Workspace& workspace_;
  const FileRoots& roots_;
  ClientPort& client_;
  size_t position_;
  TemporaryFolder folder_;
  FileRequest request_;
};

// The value of an option or a setting. A bare word that names no variable is that word.
FileOptionValue OptionValue(const syntax::Option& option, Workspace& workspace);

}  // namespace cuboid
