"""`assay erase`: permanently removes a person's records, and all that was derived from them.

`erase.py` runs these steps in order:

1. `matches` finds the landed records, and `affected_tables` the tables that they reached.
2. `preview` shows the user what will go, and `upstream` what will stay.
3. One commit lists the records with their `fingerprints`, removes them from the tables that
   landed them, and blanks their `mentions` in set-asides. An update then carries the removal on.
4. `purge` cleans old files, the journal and the Delta logs, including `column_names`.

What later updates need lives in lower layers: `lake/erased` stores the list of erased records,
`flows/landing/erased_records.py` keeps them from landing again, and `flows/cdc/erased_values.py`
removes their values from the history of snapshot CDC.
"""
