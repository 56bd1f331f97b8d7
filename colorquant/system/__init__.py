"""The operating system: paths, whole-file writes, file locks, cores and threads."""
