// The grammar of one CuboidQL statement.
//
// Tokens come from scanner.cc, so that a statement's size and depth are known to be safe before
// anything recurses over it. A word or a symbol becomes a token by being quoted here; words match
// in any case. The parser runs in SLL mode: keep alternatives distinct within a token or two.
grammar CuboidQL;

tokens { WORD, QUOTED_NAME, NUMBER, STRING, PARAMETER }

input : statement ';'? EOF ;

// Statements

statement
  : 'CREATE' ('OR' replace='REPLACE')? 'MATRIX' (guard='IF' 'NOT' 'EXISTS')? name
    ('AS' value | 'FROM' file)                                                # CreateMatrix
  | 'CREATE' ('OR' replace='REPLACE')? 'TABLE' (guard='IF' 'NOT' 'EXISTS')? name
    ('(' field (',' field)* ')' contents? | contents)                       # CreateTable
  | 'CREATE' ('OR' replace='REPLACE')? 'PROCEDURE' name
    '(' (parameter (',' parameter)*)? ')' ('RETURNS' '(' names ')')?
    'AS' 'BEGIN' body 'END'                                                   # CreateProcedure
  | 'DROP' 'PROCEDURE' (guard='IF' 'EXISTS')? name                            # DropProcedure
  | 'CALL' call ('INTO' names)?                                               # CallInto
  | 'RAISE' level=('NOTICE' | 'EXCEPTION') STRING (',' expression)*           # Raise
  | 'RETURN'                                                                  # Return
  | 'COPY' (name | asOf | '(' (query | expression) ')') 'TO' file             # Copy
  | 'COPY' name 'FROM' file                                                   # Load
  | 'INSERT' 'INTO' name ('(' names ')')?
    ('VALUES' tuple (',' tuple)* | 'FROM' file | query)                       # Insert
  | 'UPDATE' name 'SET' option (',' option)* where?                           # Update
  | 'DELETE' 'FROM' name where?                                               # Delete
  | 'ALTER' kind=('MATRIX' | 'TABLE') old=name 'RENAME' 'TO' fresh=name       # Rename
  | 'ALTER' kind=('MATRIX' | 'TABLE') name 'SET' '(' option (',' option)* ')' # Alter
  | verb=('BEGIN' | 'COMMIT' | 'ROLLBACK') 'TRANSACTION'?                     # Transaction
  | 'DROP' kind=('MATRIX' | 'TABLE') (guard='IF' 'EXISTS')? name              # Drop
  | 'LET' name '=' value                                                      # Let
  | 'FOR' name 'IN' first=expression '..' last=expression loop                # For
  | 'WHILE' expression loop                                                   # While
  | 'EXIT' ('WHEN' expression)?                                               # Exit
  | 'IF' branch ('ELSIF' branch)* ('ELSE' body)? 'END' 'IF'                   # If
  | query                                                                     # Ask
  | 'EXPLAIN' analyze='ANALYZE'? statement                                    # Explain
  | 'DESCRIBE' name                                                           # Describe
  | 'SHOW' 'VERSIONS' name                                                    # ShowVersions
  | 'SHOW' name                                                               # Show
  | 'SET' name ('=' | 'TO') expression                                        # Set
  | 'CANCEL' expression                                                       # Cancel
  | 'CHECK' 'DATABASE'                                                        # Check
  | 'BACKUP' 'TO' file                                                        # Backup
  | 'RESTORE' 'FROM' file                                                     # Restore
  ;

loop   : 'LOOP' body 'END' 'LOOP' ;
branch : expression 'THEN' body ;
body   : (statement? ';')* ;
tuple  : '(' list ')' ;
file   : path=(STRING | PARAMETER) settings? ;
settings  : 'WITH' '(' option (',' option)* ')' ;
option : name '=' expression ;

parameter : name ('DEFAULT' expression)? ;
names     : name (',' name)* ;
field     : name type ;
type      : name ('(' NUMBER (',' NUMBER)? ')')? ;
contents  : 'AS' query | 'AS' '(' query ')' | 'FROM' file ;

// Queries

value   : query | expression ;
query   : with? select compound* order? ('LIMIT' limit=expression)? ('OFFSET' offset=expression)? ;
with    : 'WITH' binding (',' binding)* ;
binding : name 'AS' '(' (query | expression) ')' ;
select  : 'SELECT' distinct='DISTINCT'? item (',' item)* from? ;
item    : (table=name '.')? star='*' | expression alias? ;
alias   : 'AS' name | bare ;

compound : op=('UNION' | 'EXCEPT' | 'INTERSECT') all='ALL'? (select | '(' query ')') ;

from
  : 'FROM' source join* where? ('GROUP' 'BY' list)? ('HAVING' having=expression)?
    ('QUALIFY' qualify=expression)?
  ;

source : expression settings? alias? ;
join
  : (',' | 'CROSS' 'JOIN') source
  | (side=('LEFT' | 'RIGHT' | 'FULL') 'OUTER'? | 'INNER')? 'JOIN' source
    ('ON' expression | 'USING' '(' names ')')
  ;

where : 'WHERE' expression ;
order : 'ORDER' 'BY' key (',' key)* ;
key   : expression ('ASC' | descending='DESC')? ('NULLS' nulls=('FIRST' | 'LAST'))? ;

// The words of a frame, such as ROW, are too useful to be keywords. The builder checks them.
window : 'OVER' '(' ('PARTITION' 'BY' list)? order? frame? ')' ;
frame  : unit=WORD ('BETWEEN' bound 'AND' bound | bound) ;
bound  : distance=(WORD | NUMBER | PARAMETER) side=WORD ;

// Expressions. In each rule, earlier alternatives bind tighter.

expression
  : arithmetic test?                                                          # Predicate
  | op='NOT' expression                                                       # Not
  | left=expression op='AND' right=expression                                 # Logical
  | left=expression op='OR' right=expression                                  # Logical
  ;

// Tests do not chain: 0 < x < 1 would not mean what it seems to.
test
  : op=('=' | '<>' | '!=' | '<' | '<=' | '>' | '>=') arithmetic               # Comparison
  | negated='NOT'? 'IN' ('(' (query | list) ')' | PARAMETER)                  # In
  | negated='NOT'? 'BETWEEN' low=arithmetic 'AND' high=arithmetic             # Between
  | negated='NOT'? op=('LIKE' | 'ILIKE') arithmetic                           # Like
  | 'IS' negated='NOT'? 'NULL'                                                # IsNull
  ;

arithmetic
  : arithmetic op='.T'                                                        # Transpose
  | arithmetic op='::' type                                                   # PostfixCast
  | arithmetic op='[' rows=selector ',' cols=selector ']'                     # Subscript
  | <assoc=right> left=arithmetic op='^' right=arithmetic                     # Binary
  | op=('-' | '+') arithmetic                                                 # Signed
  | left=arithmetic op=('*' | '/' | '%' | '@') right=arithmetic               # Binary
  | left=arithmetic op=('+' | '-') right=arithmetic                           # Binary
  | left=arithmetic op='||' right=arithmetic                                  # Binary
  | (NUMBER | STRING | PARAMETER | 'TRUE' | 'FALSE' | 'NULL')                 # Constant
  | '[' (row (',' row)*)? ']'                                                 # MatrixLiteral
  | '(' query ')'                                                             # Subquery
  | ('DATE' | 'TIMESTAMP') STRING                                             # TypedLiteral
  | 'INTERVAL' (amount=STRING | amount=(NUMBER | PARAMETER) unit=WORD)        # Interval
  | 'EXTRACT' '(' part=(WORD | STRING) 'FROM' expression ')'                  # Extract
  | '(' expression ')'                                                        # Parenthesized
  | 'CASE' subject=expression? when+ ('ELSE' otherwise=expression)? 'END'     # Case
  | 'CAST' '(' expression 'AS' type ')'                                       # Cast
  | call ('FILTER' '(' where ')')? window?                                    # Application
  | table=name '.' column=name                                                # Qualified
  | asOf                                                                      # Historical
  | name                                                                      # Variable
  ;

// LABEL -4 could also be a subtraction from a variable named label. The first reading wins.
selector
  : 'LABEL' label=expression
  | first=expression (colon=':' last=expression?)?
  | colon=':' last=expression?
  | '[' listed (',' listed)* ']'
  ;
listed   : 'LABEL' label=expression | first=expression ;

row      : '[' list? ']' ;
list     : expression (',' expression)* ;
when     : 'WHEN' condition=expression 'THEN' result=expression ;
argument : (name '=>')? expression ;
asOf     : name 'AT' '(' unit=('VERSION' | 'TIMESTAMP') '=>' expression ')' ;

call
  : function '(' (star='*' | query | distinct='DISTINCT'? argument (',' argument)* order?)? ')'
  ;

// Names. A keyword that is not listed here is reserved.

name : function | 'CAST' ;

// An alias without AS: nothing that could go on with the query, or begin the next statement.
bare
  : WORD | QUOTED_NAME
  | 'DATABASE' | 'DATE' | 'EXTRACT' | 'FIRST' | 'INTERVAL' | 'LABEL' | 'LAST' | 'MATRIX'
  | 'TIMESTAMP' | 'VERSION' | 'VERSIONS'
  ;

function
  : bare
  | 'ALL' | 'ALTER' | 'ANALYZE' | 'ASC' | 'AT' | 'BACKUP' | 'BEGIN' | 'BETWEEN' | 'BY' | 'CALL'
  | 'CANCEL' | 'CHECK' | 'COMMIT' | 'COPY' | 'CREATE' | 'CROSS' | 'DEFAULT' | 'DELETE' | 'DESC'
  | 'DESCRIBE' | 'DISTINCT' | 'DROP' | 'ELSIF' | 'EXCEPT' | 'EXCEPTION' | 'EXISTS' | 'EXIT'
  | 'EXPLAIN' | 'FILTER' | 'FOR' | 'FULL' | 'GROUP' | 'HAVING' | 'IF' | 'ILIKE' | 'INNER' | 'INSERT'
  | 'INTERSECT' | 'INTO' | 'IS' | 'JOIN' | 'LEFT' | 'LET' | 'LIKE' | 'LIMIT' | 'NOTICE' | 'NULLS'
  | 'OFFSET' | 'ON' | 'ORDER' | 'OUTER' | 'OVER' | 'PARTITION' | 'PROCEDURE' | 'QUALIFY' | 'RAISE'
  | 'RENAME' | 'REPLACE' | 'RESTORE' | 'RETURN' | 'RETURNS' | 'RIGHT' | 'ROLLBACK' | 'SET' | 'SHOW'
  | 'TABLE' | 'TO' | 'TRANSACTION' | 'UNION' | 'UPDATE' | 'USING' | 'VALUES' | 'WHERE' | 'WHILE'
  | 'WITH'
  ;
