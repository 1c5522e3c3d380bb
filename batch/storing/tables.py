"""Arrow tables of recorded rows, and their form in Parquet."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from batch.describing.settings import as_cell
from batch.models.players import join
from mesa_learners.model import Columns

RUN_COLUMNS = ("run", "run_seed")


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
    """Return numbers, text or flat lists as Arrow holds them, and anything else as text."""
    with contextlib.suppress(pa.ArrowException, OverflowError):
        array = pa.array(values)
        kind = array.type.value_type if pa.types.is_list(array.type) else array.type
        if not pa.types.is_nested(kind):
            return array
    return _as_text(values)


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
    seeds: list[int],
    rows: list[Columns],
    expected: tuple[str, ...] = (),
) -> pa.Table:
    """Return the tidy table of some runs of a condition. Measures that a run lacks are empty."""
    names = dict.fromkeys([*expected, *(name for run in rows for name in run)])
    lengths = [len(next(iter(run.values()), ())) for run in rows]
    filled = [
        {name: run[name] if name in run else np.full(length, np.nan) for name in names}
        for run, length in zip(rows, lengths, strict=True)
        if length
    ]
    columns = repeated(parameters, sum(lengths))
    for name, values in zip(RUN_COLUMNS, (runs, seeds), strict=True):
        columns[name] = pa.array(np.repeat(np.array(values, np.int64), lengths))
    for name, measured in join(filled).items():
        columns[f"{name}_measure" if name in columns else name] = to_array(measured)
    return pa.table(columns)


def to_parquet(table: pa.Table) -> bytes:
    """Return the contents of a Parquet file."""
    sink = pa.BufferOutputStream()
    whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=[field.name for field in table.schema if pa.types.is_dictionary(field.type)],
        column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        write_statistics=table.column_names[: table.column_names.index("run") + 1],
        # Without it, readers see the parameters as plain text and not as categories.
        store_schema=False,
    )
    return bytes(sink.getvalue())


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return a schema with every column, each in a type that holds all its values."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            pair = [pa.schema([fields.get(field.name, field)]), pa.schema([field])]
            try:
                fields[field.name] = pa.unify_schemas(pair, promote_options="permissive")[0]
            except pa.ArrowException:
                fields[field.name] = pa.field(field.name, pa.string())
    return pa.schema(fields.values())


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
