"""Functions of arrays, maps and structs. They work on all the elements of a batch at once: see `lists`."""
