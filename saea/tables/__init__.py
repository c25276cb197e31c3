"""Results as CSV, TSV and xlsx tables: import, export and lab sheets."""
