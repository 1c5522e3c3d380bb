"""Arrow tables of recorded rows, in which each value keeps its kind and its digits."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from batch.describing.settings import as_cell
from batch.models.columns import count_rows, join
from mesa_learners.model import Columns

RUN_COLUMNS = ("run", "run_seed")
_SCALARS = (int, float, str, bool)


def parameter_table(conditions: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Return a row for each condition, with one type for each parameter."""
    rows = list(conditions)
    columns = {name: to_array([as_cell(row[name]) for row in rows]) for name in rows[0]}
    return pa.table(columns)


def parameter_cells(conditions: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, pa.Scalar]]:
    """Return each condition's row of `parameter_table`, by its key."""
    table = parameter_table(conditions.values())
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return {
        key: {name: column[row] for name, column in columns.items()}
        for row, key in enumerate(conditions)
    }


def to_array(values: Any) -> pa.Array:
    """Return numbers, text, times, lists and arrays as Arrow holds them, and the rest as text."""
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biufmM":
        with contextlib.suppress(pa.ArrowException):  # Arrow has no durations in days.
            return pa.array(values)
    plain = [value if type(value) in _SCALARS else _plain(value) for value in values]
    # Arrow takes whole numbers for int64, unless it is told otherwise.
    for kind in (None, pa.uint64()) if set(map(type, plain)) <= {int, type(None)} else (None,):
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
            inner = (array := pa.array(plain, kind)).type
            while pa.types.is_list(inner):
                inner = inner.value_type
            if not pa.types.is_nested(inner):
                return array
    return _as_text(plain)


def _plain(value: Any) -> Any:
    """Return a value without NumPy's and pandas' containers, whose text leaves entries out."""
    if isinstance(value, pd.Series | pd.DataFrame):
        value = value.to_dict()
    # Arrow 18 misreads pandas' times unless they are in nanoseconds.
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return None if pd.isna(value) else pd.Timestamp(value).to_pydatetime()
    if isinstance(value, np.timedelta64 | pd.Timedelta):
        return None if pd.isna(value) else pd.Timedelta(value).to_pytimedelta()
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OmM":
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value


def _as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def repeated(parameters: Mapping[str, pa.Scalar], rows: int) -> dict[str, pa.Array]:
    """Return a column for each parameter, in a form that Parquet writes without hashing it."""
    zeros = pa.array(np.zeros(rows, np.int32))
    return {
        name: pa.DictionaryArray.from_arrays(zeros, pa.repeat(value, 1))
        if pa.types.is_string(value.type)
        else pa.repeat(value, rows)
        for name, value in parameters.items()
    }


def runs_table(
    parameters: Mapping[str, pa.Scalar],
    runs: range,
    seeds: Sequence[int],
    rows: Sequence[Columns],
    expected: tuple[str, ...] = (),
) -> pa.Table:
    """Return the tidy table of some runs of a condition. Measures that a run lacks are empty."""
    lengths = list(map(count_rows, rows))
    measured = join([run for run, length in zip(rows, lengths, strict=True) if length])
    columns = repeated(parameters, total := sum(lengths))
    for name, values in zip(RUN_COLUMNS, (runs, seeds), strict=True):
        columns[name] = pa.array(np.repeat(np.array(values, np.int64), lengths))
    for name in dict.fromkeys([*expected, *measured]):
        array = to_array(measured[name] if name in measured else np.full(total, np.nan))
        columns[f"{name}_measure" if name in columns else name] = array
    return pa.table(columns)


def measured_fields(schema: pa.Schema) -> pa.Schema:
    """Return the columns from `run` on. Those before it may be the parameters of an older sweep."""
    return pa.schema(list(schema)[schema.names.index("run") :])


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return a schema with every column, each in a type that holds all its values."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            kind = _common_type(fields.get(field.name, field).type, field.type)
            fields[field.name] = pa.field(field.name, kind)
    return pa.schema(fields.values())


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other:
        return one
    if pa.uint64() in (one, other) and any(map(pa.types.is_signed_integer, (one, other))):
        return pa.decimal128(20)  # Arrow would pick int64, in which large values turn negative.
    try:
        pair = [pa.schema({"value": kind}) for kind in (one, other)]
        return pa.unify_schemas(pair, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()


def conform(table: pa.Table, schema: pa.Schema, parameters: Mapping[str, pa.Scalar]) -> pa.Table:
    """Return a table with exactly the columns of `schema`."""
    columns = repeated(parameters, len(table))
    for field in schema:
        if field.name in columns:
            continue
        if field.name not in table.column_names:
            columns[field.name] = pa.nulls(len(table), field.type)
        elif pa.types.is_string(field.type) and table[field.name].type != field.type:
            columns[field.name] = _as_text(table[field.name].to_pylist())
        else:
            columns[field.name] = table[field.name].cast(field.type, safe=False)
    return pa.table(columns)
