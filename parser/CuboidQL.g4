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
  | 'CREATE' ('OR' replace='REPLACE')? 'PROCEDURE' name
    '(' (parameter (',' parameter)*)? ')' ('RETURNS' '(' names ')')?
    'AS' 'BEGIN' body 'END'                                                   # CreateProcedure
  | 'DROP' 'PROCEDURE' (guard='IF' 'EXISTS')? name                            # DropProcedure
  | 'CALL' call ('INTO' names)?                                               # CallInto
  | 'RAISE' level=('NOTICE' | 'EXCEPTION') STRING (',' expression)*           # Raise
  | 'RETURN'                                                                  # Return
  | 'COPY' (name | asOf | '(' (query | expression) ')') 'TO' file             # Copy
  | 'INSERT' 'INTO' name ('VALUES' cell (',' cell)* | 'FROM' file)            # Insert
  | 'UPDATE' name 'SET' option where?                                         # Update
  | 'DELETE' 'FROM' name where?                                               # Delete
  | 'ALTER' 'MATRIX' old=name 'RENAME' 'TO' fresh=name                        # Rename
  | 'ALTER' 'MATRIX' name 'SET' '(' option (',' option)* ')'                  # AlterMatrix
  | verb=('BEGIN' | 'COMMIT' | 'ROLLBACK') 'TRANSACTION'?                     # Transaction
  | 'DROP' 'MATRIX' (guard='IF' 'EXISTS')? name                               # DropMatrix
  | 'LET' name '=' value                                                      # Let
  | 'FOR' name 'IN' first=expression '..' last=expression loop                # For
  | 'WHILE' expression loop                                                   # While
  | 'EXIT' ('WHEN' expression)?                                               # Exit
  | 'IF' branch ('ELSIF' branch)* ('ELSE' body)? 'END' 'IF'                   # If
  | query                                                                     # Select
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
cell   : '(' expression ',' expression ',' expression ')' ;
file   : path=(STRING | PARAMETER) ('WITH' '(' option (',' option)* ')')? ;
option : name '=' expression ;

parameter : name ('DEFAULT' expression)? ;
names     : name (',' name)* ;

// Queries

value   : (with 'SELECT')? expression ;
query   : with? 'SELECT' item (',' item)* from? ;
with    : 'WITH' binding (',' binding)* ;
binding : name 'AS' '(' 'SELECT'? expression ')' ;
item    : (table=name '.')? star='*' | expression ('AS' alias=name)? ;

from
  : 'FROM' matrix=expression ('AS' name)? join* where?
    ('GROUP' 'BY' list)? ('HAVING' having=expression)? ('ORDER' 'BY' key (',' key)*)?
    ('LIMIT' limit=expression)? ('OFFSET' offset=expression)?
  ;

join  : (left='LEFT' 'OUTER'? | 'INNER')? 'JOIN' file 'AS'? name 'ON' expression ;
where : 'WHERE' expression ;
key   : expression ('ASC' | descending='DESC')? ;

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
  | negated='NOT'? 'IN' '(' list ')'                                          # In
  | negated='NOT'? 'BETWEEN' low=arithmetic 'AND' high=arithmetic             # Between
  | negated='NOT'? 'LIKE' arithmetic                                          # Like
  | 'IS' negated='NOT'? 'NULL'                                                # IsNull
  ;

arithmetic
  : arithmetic op='.T'                                                        # Transpose
  | arithmetic op='[' rows=selector ',' cols=selector ']'                     # Subscript
  | <assoc=right> left=arithmetic op='^' right=arithmetic                     # Binary
  | op=('-' | '+') arithmetic                                                 # Signed
  | left=arithmetic op=('*' | '/' | '%' | '@') right=arithmetic               # Binary
  | left=arithmetic op=('+' | '-') right=arithmetic                           # Binary
  | (NUMBER | STRING | PARAMETER | 'TRUE' | 'FALSE' | 'NULL')                 # Constant
  | '[' (row (',' row)*)? ']'                                                 # MatrixLiteral
  | '(' expression ')'                                                        # Parenthesized
  | 'CASE' subject=expression? when+ ('ELSE' otherwise=expression)? 'END'     # Case
  | 'CAST' '(' expression 'AS' name ')'                                       # Cast
  | call                                                                      # Application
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
call     : function '(' (star='*' | argument (',' argument)*)? ')' ;
argument : (name '=>')? expression ;
asOf     : name 'AT' '(' unit=('VERSION' | 'TIMESTAMP') '=>' expression ')' ;

// Names. A keyword that is not listed here is reserved.

name : function | 'CAST' ;

function
  : WORD | QUOTED_NAME
  | 'ALTER' | 'ANALYZE' | 'ASC' | 'BACKUP' | 'BEGIN' | 'BETWEEN' | 'BY' | 'CALL' | 'CANCEL'
  | 'CHECK' | 'DATABASE'
  | 'COMMIT' | 'COPY' | 'CREATE' | 'DEFAULT' | 'DELETE' | 'DESC' | 'DESCRIBE' | 'DROP' | 'ELSIF'
  | 'EXCEPTION' | 'EXISTS' | 'EXIT' | 'EXPLAIN' | 'FOR' | 'GROUP' | 'HAVING' | 'IF' | 'INNER'
  | 'INSERT' | 'INTO' | 'IS' | 'JOIN' | 'LABEL' | 'LEFT' | 'LET' | 'LIKE' | 'LIMIT' | 'MATRIX'
  | 'NOTICE' | 'OFFSET' | 'ON' | 'ORDER' | 'OUTER' | 'PROCEDURE' | 'RAISE' | 'RENAME' | 'REPLACE'
  | 'RESTORE' | 'RETURN' | 'RETURNS' | 'ROLLBACK' | 'SET' | 'SHOW' | 'TO' | 'TRANSACTION' | 'UPDATE'
  | 'VALUES' | 'WHERE' | 'WHILE' | 'WITH'
  | 'AT' | 'TIMESTAMP' | 'VERSION' | 'VERSIONS'
  ;
