"""What a warehouse stores, and the records that declare an analysis."""

FORMAT_VERSION = 4
