"""The only writer: Parquet files, the catalog of views, the lock and the manifest."""
