"""The Java classes by which Hive names the file formats."""

from typing import NamedTuple


class Serde(NamedTuple):
    library: str
    input_format: str
    output_format: str


_IO = "org.apache.hadoop.hive.ql.io"
_TEXT = ("org.apache.hadoop.mapred.TextInputFormat", f"{_IO}.HiveIgnoreKeyTextOutputFormat")
SERDES = {
    "hivetext": Serde("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", *_TEXT),
    "json": Serde("org.apache.hive.hcatalog.data.JsonSerDe", *_TEXT),
    "csv": Serde("org.apache.hadoop.hive.serde2.OpenCSVSerde", *_TEXT),
    "orc": Serde(f"{_IO}.orc.OrcSerde", f"{_IO}.orc.OrcInputFormat", f"{_IO}.orc.OrcOutputFormat"),
    "parquet": Serde(
        f"{_IO}.parquet.serde.ParquetHiveSerDe",
        f"{_IO}.parquet.MapredParquetInputFormat",
        f"{_IO}.parquet.MapredParquetOutputFormat",
    ),
}
