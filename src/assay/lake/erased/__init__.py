"""The stored list of erased records. The erasure itself is in `operations/erase`."""
