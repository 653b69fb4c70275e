"""Writes a Parquet file batch by batch, in bounded memory."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from warehouse.schema.columns import Column

ARROW_TYPES = {
    "varchar": pa.string(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "blob": pa.binary(),
    "varchar[]": pa.list_(pa.string()),
}
MAX_GROUP_BYTES = 2**24


class Stream:
    def __init__(self, path: Path, columns: list[Column], rows_per_group: int) -> None:
        self._schema = pa.schema([(column.name, ARROW_TYPES[column.sql_type]) for column in columns])
        self._rows_per_group = rows_per_group
        self._pending: list[pa.Table] = []
        self._rows = self._bytes = 0
        plain = [column.name for column in columns if column.sql_type != "blob"]
        self._writer = pq.ParquetWriter(
            path,
            self._schema,
            compression="zstd",
            use_dictionary=[name for name in plain if name not in ("variant_id", "variant", "pos")],
            write_statistics=plain,
            write_page_checksum=True,
        )

    def write(self, columns: dict[str, object]) -> None:
        table = pa.table(columns, schema=self._schema)
        self._pending.append(table)
        self._rows += len(table)
        self._bytes += table.get_total_buffer_size()
        if self._rows >= self._rows_per_group or self._bytes >= MAX_GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            self._writer.write_table(pa.concat_tables(self._pending))
        self._pending, self._rows, self._bytes = [], 0, 0

    def close(self) -> None:
        self._writer.close()
