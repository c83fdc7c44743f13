#include "server/statements/interpreter.h"

#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/binder.h"
#include "optimizer/query/sql_functions.h"
#include "optimizer/query_bind/query_binder.h"
#include "server/query/query_runner.h"
#include "server/session/user_file.h"
#include "server/statements/backup.h"
#include "server/statements/catalog_statements.h"
#include "server/statements/check_database.h"
#include "server/statements/procedure_call.h"
#include "server/statements/reports.h"
#include "server/statements/select.h"

namespace cuboid {
namespace {

// Beyond this a loop's variable, a float64, would skip values.
constexpr int64_t kLargestCounter = int64_t{1} << 53;

// Whether the body holds a RETURN, or an EXIT of its own loop.
bool MayLeave(const syntax::Body& body, bool in_inner_loop = false) {
  const Overloaded leaves{
      [&](const syntax::Exit&) { return !in_inner_loop; },
      [](const syntax::Return&) { return true; },
      [](const syntax::For& loop) { return MayLeave(loop.body, true); },
      [](const syntax::While& loop) { return MayLeave(loop.body, true); },
      [&](const syntax::If& choice) {
        return MayLeave(choice.otherwise, in_inner_loop) ||
               std::ranges::any_of(choice.branches, [&](const syntax::If::Branch& branch) {
                 return MayLeave(branch.body, in_inner_loop);
               });
      },
      [](const auto&) { return false; },
  };
  return std::ranges::any_of(
      body, [&](const syntax::Statement& statement) { return std::visit(leaves, statement.form); });
}

class Interpreter {
 public:
  Interpreter(StatementContext& context, ClientPort& client, ProgressMeter& progress)
      : context_(context),
        client_(client),
        progress_(progress),
        calls_(context, [this](const syntax::Body& body) {
          Run(body);
          flow_ = Flow::kOn;
        }) {
    context.activity().call_function = [this](const syntax::Call& call, Binder& binder) {
      std::optional<Value> result = calls_.CallAsFunction(call, binder);
      if (!result) RefuseSqlFunction(call.function);
      return result;
    };
    context.activity().send_notice = [this](const std::string& line) { client_.SendNotice(line); };
    context.activity().run_query = [this](const syntax::Select& select, const Binder& binder,
                                          RowsNeeded needed) {
      QueryRunner queries(context_, client_);
      return queries.Run(BindSubquery(select, binder, needed, queries));
    };
  }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  void Run(const syntax::Statement& statement) {
    PointingAt(statement.position, [&] {
      context_.CheckCancelled();
      std::visit([this](const auto& form) { Execute(form); }, statement.form);
    });
  }

  const ChangeTally& tally() const { return tally_; }

 private:
  // Whether an EXIT is on its way to its loop, or a RETURN to its call.
  enum class Flow : uint8_t { kOn, kExit, kReturn };

  BoundValue Bind(const syntax::ExpressionPtr& expression) {
    return Binder(context_).Bind(*expression);
  }
  bool Holds(const syntax::ExpressionPtr& condition) { return Bind(condition).Condition(context_); }
  std::map<std::string, Value>& variables() { return context_.state().variables; }
  // EXPLAIN ANALYZE computes results, and shows only the plan.
  bool muted() { return context_.driver().explanation().has_value(); }

  void Run(const syntax::Body& body) {
    for (const syntax::Statement& statement : body) {
      if (flow_ == Flow::kOn) Run(statement);
    }
  }

  // False if the body left the loop.
  bool Iterate(const syntax::Body& body, QueryDriver::Loop& scope, ProgressMeter::Loop& meter) {
    context_.CheckCancelled();
    Run(body);
    scope.NextIteration();
    meter.NextIteration();
    if (flow_ == Flow::kReturn) return false;
    return std::exchange(flow_, Flow::kOn) == Flow::kOn;
  }

  void Send(const Report& table) {
    if (!muted()) client_.SendReport(table);
  }

  template <typename Form>
    requires requires(CatalogStatements catalog, const Form& form) { catalog.Execute(form); }
  void Execute(const Form& form) {
    CatalogStatements(context_, client_, tally_).Execute(form);
  }

  void Execute(const syntax::Copy& copy) {
    UserFile file(copy.target, context_, client_);
    // A stored table is copied as it is. What a query computes may serve as ids, where 3.0 is
    // not 3.
    const auto& items = copy.source.items;
    if (copy.source.is_plain() && items.size() == 1 && !items[0].alias) file.KeepTypes();
    const auto write = [&](auto& result) { file.Write(result); };
    RunSelect(copy.source, {write, write, /*is_file=*/true}, context_, client_);
  }

  void Execute(const syntax::Backup& backup) {
    Backup(UserFile(backup.target, context_, client_), context_, client_);
  }
  void Execute(const syntax::Restore& restore) {
    Restore(UserFile(restore.source, context_, client_), context_, client_);
  }

  void Execute(const syntax::Check& /*check*/) { Send(CheckDatabase(context_, client_)); }

  void Execute(const syntax::Cancel& cancel) {
    context_.RequireWriteAccess("cancel statements");
    const int64_t id = Bind(cancel.query).Integer("the id of a query", context_);
    const QueryList::ById running = context_.database().queries().Running();
    if (!running.contains(id)) {
      throw Error(ErrorCode::kName, Format("no query {} is running", id), "SHOW QUERIES lists them")
          .At(cancel.query->position);
    }
    running.at(id)->cancelled = true;
  }

  void Execute(const syntax::Let& let) {
    Value value = context_.Evaluate(Bind(let.value));
    const std::string& name = let.name.text;
    // A procedure's own names never come to mean what happens to be stored.
    const bool uncovers = value == Value() && variables().contains(name) &&
                          !context_.activity().in_procedure && context_.IsStored(name);
    if (uncovers) {
      variables().erase(name);
    } else {
      variables()[name] = std::move(value);
    }
  }

  void Execute(const syntax::For& loop) {
    const int64_t first = Bind(loop.first).Integer("the start of a loop", context_);
    const int64_t last = Bind(loop.last).Integer("the end of a loop", context_);
    if (std::max(std::abs(first), std::abs(last)) > kLargestCounter) {
      throw Error(ErrorCode::kArgument, "a loop cannot count beyond 2^53");
    }
    auto hidden = variables().extract(loop.variable.text);
    QueryDriver::Loop scope(context_.driver(), loop.body, loop.variable.text);
    ProgressMeter::Loop meter(progress_, calls_.outermost(), std::max<int64_t>(last - first + 1, 0),
                              MayLeave(loop.body));
    for (int64_t n = first; n <= last; ++n) {
      variables()[loop.variable.text] = static_cast<double>(n);
      if (!Iterate(loop.body, scope, meter)) break;
    }
    variables().erase(loop.variable.text);
    variables().insert(std::move(hidden));
  }

  void Execute(const syntax::While& loop) {
    QueryDriver::Loop scope(context_.driver(), loop.body);
    ProgressMeter::Loop meter(progress_, calls_.outermost(), 0, /*may_end_early=*/true);
    while (Holds(loop.condition)) {
      if (!Iterate(loop.body, scope, meter)) break;
    }
  }

  void Execute(const syntax::Exit& exit) {
    if (!exit.condition || Holds(exit.condition)) flow_ = Flow::kExit;
  }

  void Execute(const syntax::Return& /*leave*/) { flow_ = Flow::kReturn; }

  void Execute(const syntax::CallInto& statement) {
    Binder binder(context_);
    std::vector<Value> results = PointingAt(statement.call->position, [&] {
      return calls_.Call(std::get<syntax::Call>(statement.call->form), statement.targets.size(),
                         binder);
    });
    for (size_t n = 0; n < results.size(); ++n)
      variables()[statement.targets[n].text] = std::move(results[n]);
  }

  void Execute(const syntax::Raise& raise) {
    std::string message = raise.pieces.front();
    for (size_t n = 0; n < raise.values.size(); ++n) {
      const BoundValue term = Bind(raise.values[n]);
      constexpr std::string_view kRole = "a value in a message";
      if (term.is_numeric()) message += FormatNumber(term.Number(kRole, context_));
      if (!term.is_numeric()) message += term.is_null() ? "NULL" : term.String(kRole);
      message += raise.pieces[n + 1];
    }
    if (raise.exception) throw Error(ErrorCode::kRaised, message);
    client_.SendNotice(message);
  }

  void Execute(const syntax::If& choice) {
    const auto taken = std::ranges::find_if(
        choice.branches, [&](const syntax::If::Branch& branch) { return Holds(branch.condition); });
    Run(taken != choice.branches.end() ? taken->body : choice.otherwise);
  }

  void Execute(const syntax::Select& select) {
    const Destination client{
        [&](const NodePtr& matrix) {
          const std::unique_ptr<MatrixSource> cells = context_.Download(matrix);
          const auto open = [&](const LabelSetPtr& labels) {
            return labels ? std::optional(context_.OpenLabels(labels)) : std::nullopt;
          };
          if (muted()) return;
          client_.SendMatrix(*cells,
                             {open(matrix->type.row_labels), open(matrix->type.col_labels)});
        },
        [&](TableSource& table) {
          muted() ? table.Scan([](const Batch&) {}) : client_.SendTable(table);
        },
    };
    RunSelect(select, client, context_, client_);
  }

  // What the workers would compute for a statement that can be explained without running it.
  std::vector<NodePtr> Needs(const syntax::Statement& statement) {
    if (const auto* select = std::get_if<syntax::Select>(&statement.form))
      return NeedsOf(*select, context_, client_);
    if (const auto* copy = std::get_if<syntax::Copy>(&statement.form))
      return NeedsOf(copy->source, context_, client_);
    if (const auto* create = std::get_if<syntax::CreateTable>(&statement.form)) {
      if (const auto* select = std::get_if<syntax::SelectPtr>(&create->source))
        return NeedsOf(**select, context_, client_);
    }
    if (const auto* call = std::get_if<syntax::CallInto>(&statement.form)) {
      Binder binder(context_);
      return calls_.Plan(std::get<syntax::Call>(call->call->form), call->targets.size(), binder);
    }
    const syntax::ExpressionPtr* value = nullptr;
    if (const auto* let = std::get_if<syntax::Let>(&statement.form)) value = &let->value;
    if (const auto* create = std::get_if<syntax::CreateMatrix>(&statement.form))
      value = std::get_if<syntax::ExpressionPtr>(&create->source);
    if (value == nullptr) {
      throw Error(ErrorCode::kArgument, "EXPLAIN takes LET, SELECT, COPY or CREATE ... AS",
                  "EXPLAIN ANALYZE runs any statement, and shows the plans that it made");
    }
    // No shape depends on a query that is the whole value, so it need not run.
    if (const auto* subquery = std::get_if<syntax::Subquery>(&(*value)->form))
      return NeedsOf(*subquery->query, context_, client_);
    const BoundValue term = Bind(*value);
    return term.is_numeric() ? std::vector{term.Numeric("a value")} : std::vector<NodePtr>();
  }

  void Execute(const syntax::Explain& explain) {
    std::optional<Explanation>& explanation = context_.driver().explanation();
    if (explanation) throw Error(ErrorCode::kArgument, "EXPLAIN cannot stand inside another");
    explanation.emplace();
    if (explain.analyze) {
      const auto start = std::chrono::steady_clock::now();
      Run(*explain.statement);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      explanation->SetSeconds(elapsed.count());
    } else {
      context_.driver().Explain([&] {
        std::vector<NodePtr> nodes = Needs(*explain.statement);
        std::erase_if(nodes,
                      [](const NodePtr& node) { return node->As<op::Constant>() != nullptr; });
        return nodes;
      });
    }
    client_.SendPlan(explanation->Text(), explanation->Json());
    explanation.reset();
  }

  void Execute(const syntax::Describe& describe) {
    PointingAt(describe.name.position, [&] { Send(DescribeName(describe.name.text, context_)); });
  }

  void Execute(const syntax::Show& show) {
    PointingAt(show.topic.position, [&] { Send(ShowTopic(show.topic.text, context_)); });
  }

  void Execute(const syntax::ShowVersions& show) {
    PointingAt(show.name.position, [&] { Send(ListVersions(show.name.text, context_)); });
  }

  void Execute(const syntax::Set& set) {
    const std::string value = SpelledOption(set.setting, context_);
    PointingAt(set.setting.name.position, [&] {
      Settings& settings = context_.state().settings;
      const DeviceChoice before = settings.planning.device;
      settings.Set(set.setting.name.text, value);
      if (settings.planning.device == DeviceChoice::kGpu && before != DeviceChoice::kGpu)
        context_.driver().Workers()->RequireGpu([this] { context_.CheckCancelled(); });
    });
  }

  StatementContext& context_;
  ClientPort& client_;
  ProgressMeter& progress_;
  ProcedureCalls calls_;
  ChangeTally tally_;
  Flow flow_ = Flow::kOn;
};

}  // namespace

ChangeTally Interpret(const syntax::Statement& statement, StatementContext& context,
                      ClientPort& client, ProgressMeter& progress) {
  Interpreter interpreter(context, client, progress);
  interpreter.Run(statement);
  return interpreter.tally();
}

}  // namespace cuboid
