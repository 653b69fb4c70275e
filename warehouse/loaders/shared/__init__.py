"""Code that several kinds of file use: text, workbooks, tables and limits."""
