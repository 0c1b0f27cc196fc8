"""Files as tables: listing, schemas, reading and writing."""
