"""Files, archives and frames in; `Ratings` out.

files -> formats -> `Table` -> columns (roles) -> gather (`Cells`) -> settle (kind, rows left out) -> features
"""
