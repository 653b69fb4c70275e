"""Writes warehouse/analytics/shared/countries.parquet from Natural Earth, which is in the public domain.

    pip install pyshp
    python tools/make_countries.py ne_10m_admin_0_countries_deu.zip countries.parquet

The source is version 5.1.1 of "Admin 0 - Countries, Germany's point of view" at 1:10 million, from
naturalearthdata.com. The output keeps every corner of the outer rings, to a millionth of a degree.
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapefile
import shapely

ENGLISH = ("ADMIN", "NAME", "NAME_LONG", "FORMAL_EN", "NAME_SORT", "NAME_CIAWF")
TRANSLATED = ("NAME_EN", "NAME_FR", "NAME_ES", "NAME_PT")


def country_row(shape, record):
    rings = [shapely.LinearRing(ring) for ring in np.split(np.array(shape.points), shape.parts[1:])]
    parts = shapely.polygons([ring for ring in rings if not ring.is_ccw])  # holes run anticlockwise
    point = shapely.Point(record["LABEL_X"], record["LABEL_Y"])
    if not shapely.contains(parts, point).any():  # the label of some islands is at sea
        point = shapely.point_on_surface(parts[shapely.area(parts).argmax()])
    code = record["ISO_A3"] if record["ISO_A3"] != "-99" else record["ADM0_A3"]
    x, y = np.rint(shapely.get_coordinates(parts).T * 1e6).astype(np.int32)
    return {
        "code": code,
        "name": record["ADMIN"],
        "continent": record["CONTINENT"],
        "latitude": point.y,
        "longitude": point.x,
        "iso_codes": [code, record["ISO_A2_EH"]] if code in (record["ISO_A3_EH"], "KOS") else [],
        "english_names": [record[field] for field in ENGLISH],
        "translated_names": [record[field] for field in TRANSLATED],
        "ring_sizes": shapely.get_num_coordinates(parts),
        "x": x,
        "y": y,
    }


if __name__ == "__main__":
    source, output = sys.argv[1:]
    with shapefile.Reader(source) as file:
        table = pa.Table.from_pylist(list(map(country_row, file.iterShapes(), file.iterRecords())))
    pq.write_table(
        table.replace_schema_metadata({"source": "Made with Natural Earth 5.1.1 (public domain)."}),
        output,
        compression="zstd",
        use_dictionary=False,
        column_encoding={f"{axis}.list.element": "DELTA_BINARY_PACKED" for axis in "xy"},
    )
