"""The results folder: its manifest, and its tables in Parquet."""
