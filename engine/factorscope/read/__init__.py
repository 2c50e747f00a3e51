"""Files, archives and frames in; `Ratings` out.

files -> formats (text, Parquet, xlsx, JSON) -> Table -> columns -> gather -> settle -> catalog
"""
