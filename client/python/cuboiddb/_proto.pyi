# Generated from cuboid.proto by `./dev run python -m tools.python_protocol`.
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ElementType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FLOAT64: _ClassVar[ElementType]
    FLOAT32: _ClassVar[ElementType]
FLOAT64: ElementType
FLOAT32: ElementType

class PingRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PingResponse(_message.Message):
    __slots__ = ("stands_by",)
    STANDS_BY_FIELD_NUMBER: _ClassVar[int]
    stands_by: bool
    def __init__(self, stands_by: _Optional[bool] = ...) -> None: ...

class CancelRequest(_message.Message):
    __slots__ = ("connection_key", "execute_number")
    CONNECTION_KEY_FIELD_NUMBER: _ClassVar[int]
    EXECUTE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    connection_key: bytes
    execute_number: int
    def __init__(self, connection_key: _Optional[bytes] = ..., execute_number: _Optional[int] = ...) -> None: ...

class CancelResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Request(_message.Message):
    __slots__ = ("execute", "file_data", "file_end", "file_start", "labels", "cells", "inspect", "values")
    EXECUTE_FIELD_NUMBER: _ClassVar[int]
    FILE_DATA_FIELD_NUMBER: _ClassVar[int]
    FILE_END_FIELD_NUMBER: _ClassVar[int]
    FILE_START_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    INSPECT_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    execute: Execute
    file_data: bytes
    file_end: FileEnd
    file_start: FileStart
    labels: Labels
    cells: PackedCells
    inspect: Inspect
    values: Values
    def __init__(self, execute: _Optional[_Union[Execute, _Mapping]] = ..., file_data: _Optional[bytes] = ..., file_end: _Optional[_Union[FileEnd, _Mapping]] = ..., file_start: _Optional[_Union[FileStart, _Mapping]] = ..., labels: _Optional[_Union[Labels, _Mapping]] = ..., cells: _Optional[_Union[PackedCells, _Mapping]] = ..., inspect: _Optional[_Union[Inspect, _Mapping]] = ..., values: _Optional[_Union[Values, _Mapping]] = ...) -> None: ...

class Inspect(_message.Message):
    __slots__ = ("text", "list_words")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LIST_WORDS_FIELD_NUMBER: _ClassVar[int]
    text: bytes
    list_words: bool
    def __init__(self, text: _Optional[bytes] = ..., list_words: _Optional[bool] = ...) -> None: ...

class Inspection(_message.Message):
    __slots__ = ("unfinished", "keywords", "functions", "procedures", "names", "settings")
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    PROCEDURES_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    unfinished: bool
    keywords: _containers.RepeatedScalarFieldContainer[str]
    functions: _containers.RepeatedScalarFieldContainer[str]
    procedures: _containers.RepeatedScalarFieldContainer[str]
    names: _containers.RepeatedScalarFieldContainer[str]
    settings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, unfinished: _Optional[bool] = ..., keywords: _Optional[_Iterable[str]] = ..., functions: _Optional[_Iterable[str]] = ..., procedures: _Optional[_Iterable[str]] = ..., names: _Optional[_Iterable[str]] = ..., settings: _Optional[_Iterable[str]] = ...) -> None: ...

class Execute(_message.Message):
    __slots__ = ("text", "more", "source_name", "parameters", "corner_size", "packed", "progress")
    class ParametersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_NAME_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    CORNER_SIZE_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    text: bytes
    more: bool
    source_name: str
    parameters: _containers.MessageMap[str, Value]
    corner_size: int
    packed: bool
    progress: bool
    def __init__(self, text: _Optional[bytes] = ..., more: _Optional[bool] = ..., source_name: _Optional[str] = ..., parameters: _Optional[_Mapping[str, Value]] = ..., corner_size: _Optional[int] = ..., packed: _Optional[bool] = ..., progress: _Optional[bool] = ...) -> None: ...

class Value(_message.Message):
    __slots__ = ("number", "text", "integer", "matrix", "type", "is_list")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    MATRIX_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    IS_LIST_FIELD_NUMBER: _ClassVar[int]
    number: float
    text: str
    integer: int
    matrix: MatrixStart
    type: Table.Type
    is_list: bool
    def __init__(self, number: _Optional[float] = ..., text: _Optional[str] = ..., integer: _Optional[int] = ..., matrix: _Optional[_Union[MatrixStart, _Mapping]] = ..., type: _Optional[_Union[Table.Type, str]] = ..., is_list: _Optional[bool] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedCompositeFieldContainer[Value]
    def __init__(self, values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ...) -> None: ...

class FileStart(_message.Message):
    __slots__ = ("name", "in_place")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IN_PLACE_FIELD_NUMBER: _ClassVar[int]
    name: str
    in_place: bool
    def __init__(self, name: _Optional[str] = ..., in_place: _Optional[bool] = ...) -> None: ...

class FileEnd(_message.Message):
    __slots__ = ("failure",)
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    failure: str
    def __init__(self, failure: _Optional[str] = ...) -> None: ...

class Response(_message.Message):
    __slots__ = ("done", "notice", "table", "plan", "matrix_start", "row_labels", "col_labels", "dense_values", "sparse_cells", "matrix_end", "read_file", "write_file", "file_data", "file_end", "packed_cells", "progress", "read_matrix", "inspection")
    DONE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    MATRIX_START_FIELD_NUMBER: _ClassVar[int]
    ROW_LABELS_FIELD_NUMBER: _ClassVar[int]
    COL_LABELS_FIELD_NUMBER: _ClassVar[int]
    DENSE_VALUES_FIELD_NUMBER: _ClassVar[int]
    SPARSE_CELLS_FIELD_NUMBER: _ClassVar[int]
    MATRIX_END_FIELD_NUMBER: _ClassVar[int]
    READ_FILE_FIELD_NUMBER: _ClassVar[int]
    WRITE_FILE_FIELD_NUMBER: _ClassVar[int]
    FILE_DATA_FIELD_NUMBER: _ClassVar[int]
    FILE_END_FIELD_NUMBER: _ClassVar[int]
    PACKED_CELLS_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    READ_MATRIX_FIELD_NUMBER: _ClassVar[int]
    INSPECTION_FIELD_NUMBER: _ClassVar[int]
    done: Done
    notice: str
    table: Table
    plan: Plan
    matrix_start: MatrixStart
    row_labels: Labels
    col_labels: Labels
    dense_values: DenseValues
    sparse_cells: SparseCells
    matrix_end: MatrixEnd
    read_file: ReadFile
    write_file: WriteFile
    file_data: bytes
    file_end: FileEnd
    packed_cells: PackedCells
    progress: Progress
    read_matrix: ReadMatrix
    inspection: Inspection
    def __init__(self, done: _Optional[_Union[Done, _Mapping]] = ..., notice: _Optional[str] = ..., table: _Optional[_Union[Table, _Mapping]] = ..., plan: _Optional[_Union[Plan, _Mapping]] = ..., matrix_start: _Optional[_Union[MatrixStart, _Mapping]] = ..., row_labels: _Optional[_Union[Labels, _Mapping]] = ..., col_labels: _Optional[_Union[Labels, _Mapping]] = ..., dense_values: _Optional[_Union[DenseValues, _Mapping]] = ..., sparse_cells: _Optional[_Union[SparseCells, _Mapping]] = ..., matrix_end: _Optional[_Union[MatrixEnd, _Mapping]] = ..., read_file: _Optional[_Union[ReadFile, _Mapping]] = ..., write_file: _Optional[_Union[WriteFile, _Mapping]] = ..., file_data: _Optional[bytes] = ..., file_end: _Optional[_Union[FileEnd, _Mapping]] = ..., packed_cells: _Optional[_Union[PackedCells, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., read_matrix: _Optional[_Union[ReadMatrix, _Mapping]] = ..., inspection: _Optional[_Union[Inspection, _Mapping]] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ("error", "unfinished", "in_transaction", "connection_key")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    IN_TRANSACTION_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_KEY_FIELD_NUMBER: _ClassVar[int]
    error: Error
    unfinished: bool
    in_transaction: bool
    connection_key: bytes
    def __init__(self, error: _Optional[_Union[Error, _Mapping]] = ..., unfinished: _Optional[bool] = ..., in_transaction: _Optional[bool] = ..., connection_key: _Optional[bytes] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("seconds", "iteration", "iterations", "procedure", "fraction", "seconds_left", "may_end_early")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    ITERATION_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    PROCEDURE_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    SECONDS_LEFT_FIELD_NUMBER: _ClassVar[int]
    MAY_END_EARLY_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    iteration: int
    iterations: int
    procedure: str
    fraction: float
    seconds_left: float
    may_end_early: bool
    def __init__(self, seconds: _Optional[float] = ..., iteration: _Optional[int] = ..., iterations: _Optional[int] = ..., procedure: _Optional[str] = ..., fraction: _Optional[float] = ..., seconds_left: _Optional[float] = ..., may_end_early: _Optional[bool] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message", "hint", "location")
    class Code(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        INTERNAL: _ClassVar[Error.Code]
        SYNTAX: _ClassVar[Error.Code]
        NAME: _ClassVar[Error.Code]
        SHAPE: _ClassVar[Error.Code]
        ARGUMENT: _ClassVar[Error.Code]
        FILE: _ClassVar[Error.Code]
        LIMIT: _ClassVar[Error.Code]
        STORAGE: _ClassVar[Error.Code]
        UNAVAILABLE: _ClassVar[Error.Code]
        CANCELLED: _ClassVar[Error.Code]
        CONFLICT: _ClassVar[Error.Code]
        RAISED: _ClassVar[Error.Code]
        PERMISSION: _ClassVar[Error.Code]
    INTERNAL: Error.Code
    SYNTAX: Error.Code
    NAME: Error.Code
    SHAPE: Error.Code
    ARGUMENT: Error.Code
    FILE: Error.Code
    LIMIT: Error.Code
    STORAGE: Error.Code
    UNAVAILABLE: Error.Code
    CANCELLED: Error.Code
    CONFLICT: Error.Code
    RAISED: Error.Code
    PERMISSION: Error.Code
    class Location(_message.Message):
        __slots__ = ("source_name", "line", "column", "excerpt", "caret")
        SOURCE_NAME_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        COLUMN_FIELD_NUMBER: _ClassVar[int]
        EXCERPT_FIELD_NUMBER: _ClassVar[int]
        CARET_FIELD_NUMBER: _ClassVar[int]
        source_name: str
        line: int
        column: int
        excerpt: str
        caret: int
        def __init__(self, source_name: _Optional[str] = ..., line: _Optional[int] = ..., column: _Optional[int] = ..., excerpt: _Optional[str] = ..., caret: _Optional[int] = ...) -> None: ...
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    code: Error.Code
    message: str
    hint: str
    location: Error.Location
    def __init__(self, code: _Optional[_Union[Error.Code, str]] = ..., message: _Optional[str] = ..., hint: _Optional[str] = ..., location: _Optional[_Union[Error.Location, _Mapping]] = ...) -> None: ...

class Table(_message.Message):
    __slots__ = ("columns", "rows", "more", "skipped_rows", "types")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNTYPED: _ClassVar[Table.Type]
        NUMBER: _ClassVar[Table.Type]
        INTEGER: _ClassVar[Table.Type]
        TEXT: _ClassVar[Table.Type]
        BOOLEAN: _ClassVar[Table.Type]
        DATE: _ClassVar[Table.Type]
        TIMESTAMP: _ClassVar[Table.Type]
    UNTYPED: Table.Type
    NUMBER: Table.Type
    INTEGER: Table.Type
    TEXT: Table.Type
    BOOLEAN: Table.Type
    DATE: Table.Type
    TIMESTAMP: Table.Type
    class Row(_message.Message):
        __slots__ = ("values",)
        VALUES_FIELD_NUMBER: _ClassVar[int]
        values: _containers.RepeatedCompositeFieldContainer[Value]
        def __init__(self, values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ...) -> None: ...
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedScalarFieldContainer[str]
    rows: _containers.RepeatedCompositeFieldContainer[Table.Row]
    more: bool
    skipped_rows: int
    types: _containers.RepeatedScalarFieldContainer[Table.Type]
    def __init__(self, columns: _Optional[_Iterable[str]] = ..., rows: _Optional[_Iterable[_Union[Table.Row, _Mapping]]] = ..., more: _Optional[bool] = ..., skipped_rows: _Optional[int] = ..., types: _Optional[_Iterable[_Union[Table.Type, str]]] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("text", "json")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    text: str
    json: str
    def __init__(self, text: _Optional[str] = ..., json: _Optional[str] = ...) -> None: ...

class MatrixStart(_message.Message):
    __slots__ = ("rows", "cols", "element_type", "sparse", "stored_cells", "has_row_labels", "has_col_labels")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLS_FIELD_NUMBER: _ClassVar[int]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    SPARSE_FIELD_NUMBER: _ClassVar[int]
    STORED_CELLS_FIELD_NUMBER: _ClassVar[int]
    HAS_ROW_LABELS_FIELD_NUMBER: _ClassVar[int]
    HAS_COL_LABELS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    cols: int
    element_type: ElementType
    sparse: bool
    stored_cells: int
    has_row_labels: bool
    has_col_labels: bool
    def __init__(self, rows: _Optional[int] = ..., cols: _Optional[int] = ..., element_type: _Optional[_Union[ElementType, str]] = ..., sparse: _Optional[bool] = ..., stored_cells: _Optional[int] = ..., has_row_labels: _Optional[bool] = ..., has_col_labels: _Optional[bool] = ...) -> None: ...

class Labels(_message.Message):
    __slots__ = ("integers", "strings")
    INTEGERS_FIELD_NUMBER: _ClassVar[int]
    STRINGS_FIELD_NUMBER: _ClassVar[int]
    integers: _containers.RepeatedScalarFieldContainer[int]
    strings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, integers: _Optional[_Iterable[int]] = ..., strings: _Optional[_Iterable[str]] = ...) -> None: ...

class DenseValues(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class SparseCells(_message.Message):
    __slots__ = ("rows", "cols", "values")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedScalarFieldContainer[int]
    cols: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, rows: _Optional[_Iterable[int]] = ..., cols: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class PackedCells(_message.Message):
    __slots__ = ("values", "cols", "rows", "counts")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COLS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    values: bytes
    cols: bytes
    rows: bytes
    counts: bytes
    def __init__(self, values: _Optional[bytes] = ..., cols: _Optional[bytes] = ..., rows: _Optional[bytes] = ..., counts: _Optional[bytes] = ...) -> None: ...

class MatrixEnd(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadMatrix(_message.Message):
    __slots__ = ("parameter", "part", "row_begin", "row_end", "col_begin", "col_end")
    class Part(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ROW_LABELS: _ClassVar[ReadMatrix.Part]
        COL_LABELS: _ClassVar[ReadMatrix.Part]
        REGION: _ClassVar[ReadMatrix.Part]
        CELLS: _ClassVar[ReadMatrix.Part]
        PLACES: _ClassVar[ReadMatrix.Part]
        LIST: _ClassVar[ReadMatrix.Part]
    ROW_LABELS: ReadMatrix.Part
    COL_LABELS: ReadMatrix.Part
    REGION: ReadMatrix.Part
    CELLS: ReadMatrix.Part
    PLACES: ReadMatrix.Part
    LIST: ReadMatrix.Part
    PARAMETER_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    ROW_BEGIN_FIELD_NUMBER: _ClassVar[int]
    ROW_END_FIELD_NUMBER: _ClassVar[int]
    COL_BEGIN_FIELD_NUMBER: _ClassVar[int]
    COL_END_FIELD_NUMBER: _ClassVar[int]
    parameter: str
    part: ReadMatrix.Part
    row_begin: int
    row_end: int
    col_begin: int
    col_end: int
    def __init__(self, parameter: _Optional[str] = ..., part: _Optional[_Union[ReadMatrix.Part, str]] = ..., row_begin: _Optional[int] = ..., row_end: _Optional[int] = ..., col_begin: _Optional[int] = ..., col_end: _Optional[int] = ...) -> None: ...

class ReadFile(_message.Message):
    __slots__ = ("path", "in_place")
    PATH_FIELD_NUMBER: _ClassVar[int]
    IN_PLACE_FIELD_NUMBER: _ClassVar[int]
    path: str
    in_place: bool
    def __init__(self, path: _Optional[str] = ..., in_place: _Optional[bool] = ...) -> None: ...

class WriteFile(_message.Message):
    __slots__ = ("path",)
    PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    def __init__(self, path: _Optional[str] = ...) -> None: ...
