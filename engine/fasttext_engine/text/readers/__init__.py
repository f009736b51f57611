"""Reading data in every format as the same records, and writing tables back.

`reader.py` is the way in. It asks `detection.py` what each file is, one of the formats' modules
for its rows, and `columns.py` which of their cells are the text and the labels.
"""
