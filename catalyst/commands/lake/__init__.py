"""The statements that work differently on Delta and Iceberg tables.

INSERT, DELETE, UPDATE and MERGE are not among them: those stage their changes alike for every kind of table.
"""
